#!/usr/bin/env bash
# Submits the items of a campaign that are not done yet. Run it from a copy of this folder, and
# again once the array has ended, until it finds nothing left. usage: submit.sh ITEMS [SBATCH_OPTION...]
set -euo pipefail

seedwell pool create sim --low 1 --high 900000001 >/dev/null
seedwell plan prod7 --items "${1:?usage: submit.sh ITEMS}" --pool sim --out prod7.plan >/dev/null

missing=$(seedwell status prod7.plan --missing)
if [[ $missing ]]; then
    echo "submitting $missing"
    sbatch --array="$missing" "${@:2}" task.sh
else
    echo "every item is done"
fi
