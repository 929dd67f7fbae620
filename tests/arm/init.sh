#!/bin/bash
# The first program of the emulated machine. run.sh leaves it these three in /settings.
root='' work='' arguments=()
# shellcheck source=/dev/null
source /settings
export PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME=/root LANG=C.UTF-8 IOPF_BUILD=$work/iopf

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mkdir -p /dev/shm /dev/pts "$root"
mount -t tmpfs tmpfs /dev/shm
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin && ln -s fd/1 /dev/stdout && ln -s fd/2 /dev/stderr
mount /dev/vda /tmp && chmod 1777 /tmp
mount -t 9p -o trans=virtio,cache=loose project "$root"
ip link set lo up
echo "$(uname -srm), with pages of $(getconf PAGESIZE) bytes"

run_all() {
    for test in "$IOPF_BUILD"/tests/test-*; do
        "$test" >/tmp/unit.log 2>&1 || { cat /tmp/unit.log && return 1; }
    done
    # Left out: what the machine has no package for, and what it is too slow for.
    arguments=(-q golden e2e/test_{reads,harm,limits,links,linking,signals,cuda_double,stacks,handover}.py
        -k 'not (uvloop or libuv or musl or asan or sanitized or 3.6 or 3.8 or 3.14 or planted_gaps or tiny_kernels or cuda_10 or saves_its_checkpoint or more_files or (storm and (plain or seek or epochs)))')
    run_pytest
}

run_pytest() {
    setsid python3 -m pytest -p no:cacheprovider --color no "${arguments[@]}" 2>&1 </dev/null | cat
    return "${PIPESTATUS[0]}"
}

cd "$root/tests" || exit
if ((${#arguments[@]})); then run_pytest; else run_all; fi && touch "$work/passed"
sync
python3 -c 'import ctypes; POWER_OFF = 0x4321FEDC; ctypes.CDLL(None).reboot(POWER_OFF)'
