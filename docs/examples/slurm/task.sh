#!/usr/bin/env bash
#SBATCH --job-name=prod7
#SBATCH --output=prod7-%a.out
#SBATCH --requeue
exec seedwell exec --plan prod7.plan -- ./sim.sh --seed '{seed}'
