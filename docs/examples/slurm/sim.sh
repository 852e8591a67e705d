#!/usr/bin/env bash
# Stands for a program that you cannot change.
# usage: sim.sh --seed N [--out FILE], with N from 1 to 900,000,000
set -euo pipefail

if [[ $# -lt 2 || $1 != --seed ]] || (($2 < 1 || $2 > 900000000)); then
    echo "usage: sim.sh --seed N [--out FILE], with N from 1 to 900000000" >&2
    exit 2
fi
if [[ ${3-} == --out ]]; then
    exec >"$4"
fi
awk -v seed="$2" 'BEGIN {
    srand(seed)
    for (step = 0; step < 10000; step++)
        position += rand() < 0.5 ? -1 : 1
    print "seed", seed, "walked to", position
}'
