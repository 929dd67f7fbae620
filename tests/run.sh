#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
# Usage: tests/run.sh [--quick | --slow] [PYTEST OPTION]...
#        tests/run.sh --matrix [OPTION]...    measures the matrix instead; see its --help
#        tests/run.sh --bench NAME [ARGUMENT]...    runs tests/bench/NAME.py instead
#        tests/run.sh --golden    rewrites the golden reports instead
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../samples/setup.sh"
cd "$root"

install_build_packages
want libcmocka-dev has_header cmocka.h
want python3-venv python3 -c 'import ensurepip'
want binutils command -v objdump
install_wanted
want libfuse3-dev has_header fuse3/fuse_log.h
want fuse3 command -v fusermount3
if [[ ${1:-} == --golden ]]; then
    requirements=(requirements-quick.txt)
elif [[ ${1:-} == --quick ]]; then
    requirements=(requirements-quick.txt)
    set -- structure golden e2e/test_{bad_input,reads,nvml,cuda_double}.py \
        -k 'not (more_files or newer_liburing or planted_gaps)' "${@:2}"
else
    requirements=(requirements.txt)
    want fio command -v fio
    want e2fsprogs command -v mkfs.ext4
    want btrfs-progs command -v mkfs.btrfs
    want libjemalloc2 sh -c 'ldconfig -p | grep libjemalloc.so.2'
    for program in chromium tmux faketime time git strace openssl curl; do
        want $program which $program
    done
    want musl-tools command -v musl-gcc
    want g++ command -v c++
    want procps command -v pkill
    want man-db command -v man
fi
if [[ " $* " == *" --slow "* ]]; then
    requirements+=(requirements-slow.txt)
    want openmpi-bin command -v mpirun.openmpi
    want slurm-client command -v srun
    want iproute2 command -v ip
    for daemon in slurmctld slurmd; do
        want $daemon command -v $daemon
    done
    version=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])' || true)
    want "libpython$version-testsuite" /usr/bin/python3 -c 'import test.test_os'
fi
try_to_install || echo "Going on without ${missing[*]}; the tests that need them will skip." >&2

[[ -x .venv/bin/pip ]] || python3 -m venv .venv
for list in "${requirements[@]}"; do
    if ! cmp -s "tests/$list" ".venv/$list"; then
        echo "Installing tests/$list into .venv; the full tests download a few GB"
        # Chainer has no wheel, and its setup.py needs pkg_resources.
        .venv/bin/pip install -q 'setuptools==80.9.0' wheel
        .venv/bin/pip install -q --no-build-isolation -r "tests/$list"
        cp "tests/$list" .venv/
    fi
done

cuda_headers=(.venv/lib/python3*/site-packages/nvidia/cu13/include)
build "$root/build" -DIOPF_TESTS=ON -DIOPF_CUDA_HEADERS="$root/${cuda_headers[0]}" \
    -DIOPF_WERROR="${CI:-OFF}"
if [[ ${1:-} == --matrix ]]; then
    PYTHONPATH=tests/support exec .venv/bin/python tests/matrix/measure.py "${@:2}"
fi
if [[ ${1:-} == --bench ]]; then
    PYTHONPATH=$root/tests/support:$root/tests/matrix exec .venv/bin/python "tests/bench/$2.py" "${@:3}"
fi
if [[ ${1:-} == --golden ]]; then
    PYTHONPATH=tests/support exec .venv/bin/python tests/golden/corpus.py
fi
(cd build && ctest --output-on-failure --no-tests=error)
cd tests
../.venv/bin/pytest "$@"
