#!/usr/bin/env bash
# Installs what is missing, builds iopf, and profiles the C sample twice.
# Usage: samples/demo.sh [FOLDER], where the data and the reports go (default build/demo).
set -euo pipefail
# shellcheck source=samples/setup.sh
source "$(dirname "$0")/setup.sh"

install_build_packages
build "$root/build"
export PATH=$root/build/bin:$PATH
mkdir -p "${1:-$root/build/demo}"
cd "${1:-$root/build/demo}"

# profile NAME SAMPLE_OPTION...
# On the CPU, so that both verdicts hold whatever GPU the machine has.
profile() {
    local command=(iopf run --force -o "$1.sqlite" -- iopf-sample-train --device cpu "${@:2}")
    echo "\$ ${command[*]}"
    "${command[@]}"
}

iopf-sample-train --steps 0
printf '\n== A small model, with every sample read from the disk ==\n'
# A hard disk needs minutes for what NVMe does in a second, so a trial sets the length.
trial_start=$(date +%s%N)
iopf-sample-train --device cpu --direct --readers 1 --hidden 4 --steps 20 >/dev/null
steps=$((20 + 20 * 3000000000 / ($(date +%s%N) - trial_start)))
profile disk --direct --readers 1 --hidden 4 --steps "$steps"

printf '\n== A large model, with the same data from the page cache ==\n'
cat sample-data/* >/dev/null
profile compute --hidden 512 --steps 400

printf '\nThe reports are %s and %s.\n' "$PWD/disk.html" "$PWD/compute.html"
printf 'To profile your own job: %s run -- python train.py\n' "$root/build/bin/iopf"
