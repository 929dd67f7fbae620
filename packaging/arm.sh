# shellcheck shell=bash
# What a build for Arm on an x86-64 Debian needs. Source it.
# shellcheck source=samples/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../samples/setup.sh"

want gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
want qemu-user-static command -v qemu-aarch64-static
want mmdebstrap command -v mmdebstrap

# unpack_arm_system FOLDER [PACKAGE]...: Debian's packages for Arm, with those that iopf links.
unpack_arm_system() {
    mmdebstrap --quiet --variant=extract --arch=arm64 bookworm "$1" \
        --include="libsqlite3-dev libzstd-dev libjson-c-dev zlib1g-dev liburing-dev ${*:2}"
    find "$1/usr/lib" -lname '/*' | while read -r link; do
        ln -sfnr "$1$(readlink "$link")" "$link"
    done
}

# arm_glibc FOLDER VERSION
arm_glibc() {
    [[ -d $1 ]] || "$(command -v micromamba || echo conda)" create -q -y -p "$1" -c conda-forge "sysroot_linux-aarch64=$2"
}
