#!/usr/bin/env bash
# Builds iopf for Arm, and runs the tests of the shim and the collector in an emulated machine with
# 64 KiB pages. It needs Debian 12, and the .venv of tests/run.sh.
# Usage: tests/arm/run.sh [PYTEST OPTION]...
set -euo pipefail
# shellcheck source=packaging/arm.sh
source "$(dirname "$0")/../../packaging/arm.sh"
work=$root/build-arm
export ARM_SYSTEM=$work/system

want g++-aarch64-linux-gnu command -v aarch64-linux-gnu-g++
want qemu-system-arm command -v qemu-system-aarch64
want linux-source-6.12 test -f /usr/src/linux-source-6.12.tar.xz
for program in flex bison bc; do
    want $program command -v $program
done
install_wanted
mkdir -p "$work/linux"

make_system() {
    unpack_arm_system "$ARM_SYSTEM" bash dash coreutils grep sed findutils diffutils mawk tar gzip \
        util-linux mount procps iproute2 libc-bin base-files base-passwd python3-pytest python3-numpy \
        gcc libstdc++-12-dev libcmocka-dev libfuse3-dev fuse3 libdw1 libjemalloc2 strace e2fsprogs time \
        faketime fio
    # What the packages' own scripts would have done.
    ln -s gcc "$ARM_SYSTEM/usr/bin/cc"
    ln -s mawk "$ARM_SYSTEM/usr/bin/awk"
    ln -s blas/libblas.so.3 lapack/liblapack.so.3 "$ARM_SYSTEM/usr/lib/aarch64-linux-gnu"
    cp "$ARM_SYSTEM/usr/share/base-passwd/passwd.master" "$ARM_SYSTEM/etc/passwd"
    echo 127.0.0.1 localhost >"$ARM_SYSTEM/etc/hosts"
    qemu-aarch64-static "$ARM_SYSTEM/sbin/ldconfig" -r "$ARM_SYSTEM"
    /usr/bin/python3 -m compileall -qq -j 0 -s "$ARM_SYSTEM" -p / "$ARM_SYSTEM"/usr/lib/python3*
}

# Debian has no kernel with such pages.
make_kernel() {
    [[ -f $work/linux/Makefile ]] || tar -xf /usr/src/linux-source-6.12.tar.xz -C "$work/linux" --strip-components 1
    make -s -C "$work/linux" -j "$(nproc)" ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu- \
        KCONFIG_ALLCONFIG="$root/tests/arm/kernel.config" allnoconfig Image
}

kernel=$work/linux/arch/arm64/boot/Image
[[ -d $ARM_SYSTEM ]] || make_system
[[ $kernel -nt $root/tests/arm/kernel.config ]] || make_kernel
cuda_headers=("$root"/.venv/lib/python3*/site-packages/nvidia/cu13/include)
build "$work/iopf" --toolchain "$root/packaging/aarch64.cmake" -DIOPF_TESTS=ON -DIOPF_WERROR=ON \
    -DIOPF_CUDA_HEADERS="${cuda_headers[0]}"
for version in 2.17 2.28 2.39; do
    arm_glibc "$work/iopf/conda/sysroot_linux-aarch64-$version" $version
done

rm -f "$work/passed"
cp "$root/tests/arm/init.sh" "$ARM_SYSTEM/init"
arguments=("$@")
declare -p root work arguments >"$ARM_SYSTEM/settings"
mkfs.ext4 -q -F "$work/scratch.ext4" 8G >/dev/null
qemu-system-aarch64 -machine virt -cpu neoverse-n1 -smp "$(nproc)" -m 4G -nographic -no-reboot -nic none \
    -kernel "$kernel" -append "quiet panic=-1 init=/init root=system rw rootfstype=9p rootflags=trans=virtio,cache=loose" \
    -fsdev "local,id=system,path=$ARM_SYSTEM,security_model=none" -device virtio-9p-device,fsdev=system,mount_tag=system \
    -fsdev "local,id=project,path=$root,security_model=none" -device virtio-9p-device,fsdev=project,mount_tag=project \
    -drive "if=none,id=scratch,format=raw,file=$work/scratch.ext4" -device virtio-blk-device,drive=scratch </dev/null
[[ -f $work/passed ]]
