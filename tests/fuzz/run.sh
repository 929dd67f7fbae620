#!/usr/bin/env bash
# Fuzzes the spool's decoder and the run's reader with libFuzzer, under ASan and UBSan.
# Usage: tests/fuzz/run.sh [SECONDS]
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/../../samples/setup.sh"

install_build_packages
want clang command -v clang
want libclang-rt-dev sh -c "ls $(clang -print-runtime-dir 2>/dev/null || true)/*fuzzer*"
install_wanted
build "$root/build-fuzz" -DCMAKE_C_COMPILER=clang -DIOPF_SAMPLES=OFF -DIOPF_TESTS=ON \
    -DIOPF_SANITIZE=ON -DIOPF_FUZZ=ON
cd "$root/build-fuzz"
for name in spool run; do
    mkdir -p "corpus-$name"
    "tests/fuzz-$name" "corpus-$name" -max_total_time="${1:-300}" -max_len=3000 -len_control=0 \
        -timeout=10 -rss_limit_mb=4096 -verbosity=0 -print_funcs=0 -print_final_stats=1
done
