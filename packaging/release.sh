#!/usr/bin/env bash
# Builds a tarball and a wheel that need only glibc: 2.17 on x86-64, and 2.28 on Arm. Both are built
# on x86-64, with micromamba or conda, and python3. The one for Arm also takes Debian 12.
# Usage: packaging/release.sh [--arm] [FOLDER]    dist by default
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
installer=$(command -v micromamba || command -v conda) || {
    echo "The C library of old systems comes from conda-forge; install micromamba or conda." >&2
    exit 1
}

prepare_x86_64() {
    machine=x86_64 platform=manylinux_2_17_x86_64.manylinux2014_x86_64 work=$root/build-release
    [[ -d $work/tools ]] ||
        "$installer" create -q -y -p "$work/tools" -c conda-forge gcc_linux-64=12 sysroot_linux-64=2.17 \
            'libsqlite=3.54.1=*_100' liburing=2.14 json-c=0.18 zstd-static=1.5.7 zlib=1.3
    CC=$(echo "$work"/tools/bin/*-conda-linux-gnu-gcc)
    export CC
    settings=(--config-settings cmake.define.IOPF_BUNDLE="$work/tools")
}

prepare_arm() {
    machine=aarch64 platform=manylinux_2_28_aarch64 work=$root/build-release/arm
    # shellcheck source=packaging/arm.sh
    source "$root/packaging/arm.sh"
    install_wanted
    arm_glibc "$work/glibc" 2.28
    [[ -d $work/debian ]] || unpack_arm_system "$work/debian"
    export ARM_SYSTEM=$work/glibc/aarch64-conda-linux-gnu/sysroot
    export CMAKE_TOOLCHAIN_FILE=$root/packaging/aarch64.cmake
    settings=(--config-settings cmake.define.IOPF_ARM_BUNDLE="$work/debian")
}

if [[ ${1:-} == --arm ]]; then
    shift
    prepare_arm
else
    prepare_x86_64
fi
output=$(realpath -m "${1:-$root/dist}")
[[ -x $work/venv/bin/wheel ]] || { python3 -m venv "$work/venv" && "$work/venv/bin/pip" install -q wheel; }

rm -rf "$work/out"
"$work/venv/bin/python" -m pip wheel -q "$root" --wheel-dir "$work/out" \
    --config-settings build-dir="$work/cmake" "${settings[@]}"
wheel=$("$work/venv/bin/wheel" tags --remove --platform-tag "$platform" "$work"/out/*.whl)

name=${wheel%%-py3-*}
"$work/venv/bin/wheel" unpack --dest "$work/out/unpacked" "$work/out/$wheel" >/dev/null
mv "$work/out/unpacked/$name/$name.data/data" "$work/out/$name"
mkdir -p "$output"
tar -czf "$output/$name-$machine.tar.gz" --owner 0 --group 0 -C "$work/out" "$name"
mv "$work/out/$wheel" "$output"
echo "$output/$name-$machine.tar.gz"
echo "$output/$wheel"
