#!/usr/bin/env bash
# Builds a tarball and a wheel that need only glibc 2.17. It takes micromamba or conda, and python3.
# Usage: packaging/release.sh [FOLDER]    dist by default
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
output=$(realpath -m "${1:-$root/dist}")
work=$root/build-release
tools=$work/tools

if [[ ! -d $tools ]]; then
    installer=$(command -v micromamba || command -v conda) || {
        echo "The compiler for old systems comes from conda-forge; install micromamba or conda." >&2
        exit 1
    }
    "$installer" create -q -y -p "$tools" -c conda-forge gcc_linux-64=12 sysroot_linux-64=2.17 \
        'libsqlite=3.54.1=*_100' liburing=2.14 json-c=0.18 zstd-static=1.5.7 zlib=1.3
fi
[[ -x $work/venv/bin/wheel ]] || { python3 -m venv "$work/venv" && "$work/venv/bin/pip" install -q wheel; }

rm -rf "$work/out"
CC=$(echo "$tools"/bin/*-conda-linux-gnu-gcc) "$work/venv/bin/python" -m pip wheel -q "$root" \
    --wheel-dir "$work/out" --config-settings build-dir="$work/cmake" \
    --config-settings cmake.define.IOPF_BUNDLE="$tools"
wheel=$("$work/venv/bin/wheel" tags --remove --platform-tag "manylinux_2_17_$(uname -m).manylinux2014_$(uname -m)" "$work"/out/*.whl)

name=${wheel%%-py3-*}
"$work/venv/bin/wheel" unpack --dest "$work/out/unpacked" "$work/out/$wheel" >/dev/null
mv "$work/out/unpacked/$name/$name.data/data" "$work/out/$name"
mkdir -p "$output"
tar -czf "$output/$name-$(uname -m).tar.gz" --owner 0 --group 0 -C "$work/out" "$name"
mv "$work/out/$wheel" "$output"
echo "$output/$name-$(uname -m).tar.gz"
echo "$output/$wheel"
