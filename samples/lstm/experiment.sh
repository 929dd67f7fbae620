#!/usr/bin/env bash
# Trains the LSTM from two folders in turn, cold each time, and compares the two.
# Usage: samples/lstm/experiment.sh SLOW_FOLDER FAST_FOLDER [REPEATS [TRAIN.PY OPTION]...]
# It needs iopf on PATH, and TensorFlow in python3. Shards are made in a folder that has none.
set -euo pipefail
if (($# < 2)) || [[ ! ${3:-3} =~ ^[1-9][0-9]*$ ]]; then
    sed -n 's/^# //p;4q' "$0" >&2
    exit 2
fi
train=(python3 "$(dirname "$0")/train.py" "${@:4}")
declare -A folders=([slow]=$1 [fast]=$2)
results=$(mktemp -d lstm-XXXX)

for label in slow fast; do
    "${train[@]}" --data "${folders[$label]}" --units 0
done
# In turns, so that a machine that drifts affects both alike.
for ((repeat = 1; repeat <= ${3:-3}; repeat++)); do
    for label in slow fast; do
        name=$results/$label-$repeat
        echo "Recording $name.sqlite"
        iopf run -o "$name.sqlite" --label "$label" --cold "${folders[$label]}" \
            --metric 'wps *= *([0-9.]+)' -- "${train[@]}" --data "${folders[$label]}" \
            >"$name.log" 2>&1 || {
            tail "$name.log" >&2
            exit 1
        }
    done
done
echo
iopf compare "$results"/{slow,fast}-*.sqlite
iopf compare "$results"/{slow,fast}-*.sqlite --format html -o "$results/compare.html"
printf '\nReport: %s\n' "$results/compare.html"
