#!/usr/bin/env bash
#SBATCH --job-name=prod7
#SBATCH --output=prod7-%A-%a.log
#SBATCH --requeue
exec seedwell exec --plan prod7.plan --output 'prod7-{item}.out' -- \
    ./sim.sh --seed '{seed}' --out 'prod7-{item}.out'
