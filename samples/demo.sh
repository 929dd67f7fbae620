#!/usr/bin/env bash
# Installs what is missing, builds iopf, profiles the C sample, and compares a cold and a cached run.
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

printf '\n== One pass over the data with an empty page cache, against one from the cache ==\n'
iopf-sample-train --data cold-data --samples 65536 --steps 0
pass=(iopf-sample-train --device cpu --data cold-data --samples 65536 --readers 1 --hidden 16
    --steps "$((steps < 2000 ? steps : 2000))")
iopf run --force -o cold.sqlite --label cold --cold cold-data -- "${pass[@]}" >cold.log 2>&1
cat cold-data/* >/dev/null
iopf run --force -o cached.sqlite --label cached -- "${pass[@]}" >cached.log 2>&1
echo '$ iopf compare cold.sqlite cached.sqlite'
iopf compare cold.sqlite cached.sqlite
iopf compare cold.sqlite cached.sqlite --format html --force -o compare.html

printf '\nThe reports are disk.html, compute.html and compare.html in %s.\n' "$PWD"
printf 'To profile your own job: %s run -- python train.py\n' "$root/build/bin/iopf"
