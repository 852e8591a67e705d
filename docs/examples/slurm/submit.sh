#!/usr/bin/env bash
# Submits the items of a campaign that are neither done nor running. Run it from a copy of this
# folder, and again once the queue is empty, until it finds nothing left.
# usage: submit.sh ITEMS [SBATCH_OPTION...]
set -euo pipefail

seedwell plan prod7 --items "${1:?usage: submit.sh ITEMS}" --max-seed 900000000 --out prod7.plan >/dev/null

size=$(scontrol show config | awk '$1 == "MaxArraySize" { print $3 }')
batches=$(seedwell status prod7.plan --missing --array-size "$size")
if [[ ! $batches ]]; then
    echo "nothing is left to submit"
    exit
fi
while read -r offset array; do
    echo "submitting $array with offset $offset"
    SEEDWELL_OFFSET=$offset sbatch --array="$array" "${@:2}" task.sh
done <<<"$batches"
