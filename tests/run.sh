#!/usr/bin/env bash
# Installs what is missing, builds, and runs the tests.
# Usage: tests/run.sh [--slow] [PYTEST OPTION]...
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
try_to_install || echo "Going on without FUSE: the tests on the slow disk will be skipped." >&2

if ! cmp -s tests/requirements.txt .venv/installed.txt; then
    echo "Installing PyTorch and pytest into .venv (about 3 GB to download)"
    python3 -m venv .venv
    .venv/bin/pip install -q -r tests/requirements.txt
    cp tests/requirements.txt .venv/installed.txt
fi

cuda_headers=(.venv/lib/python3*/site-packages/nvidia/cu13/include)
build "$root/build" -DIOPF_TESTS=ON -DIOPF_CUDA_HEADERS="$root/${cuda_headers[0]}" \
    -DIOPF_WERROR="${CI:-OFF}"
(cd build && ctest --output-on-failure --no-tests=error)
cd tests
../.venv/bin/pytest "$@"
