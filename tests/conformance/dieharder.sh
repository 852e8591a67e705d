#!/usr/bin/env bash
# Runs dieharder on one of the feeder's streams. Each test reads on from where the last one stopped.
# usage: dieharder.sh FEEDER one-draw|consecutive-draws|neighbouring-seeds
set -eu

# Every test that dieharder rates good, but for the slow GCD test (17). Those that take a tuple size
# or a lag run at a few of them. -Y 1 gives a weak result more samples until it passes or fails.
TESTS=(0 1 2 3 4 8 9 10 11 12 13 15 16 100 101 102 "200 -n "{1,2,3,4} "201 -n "{2,3}
    "202 -n "{2,3,4,5} "203 -n "{0,1,3} 204 205 206 207 208 209)

"$1" "$2" | for test in "${TESTS[@]}"; do
    # shellcheck disable=SC2086 # a test is a number and its options
    dieharder -g 200 -k 2 -Y 1 -D test_name -D ntuple -D psamples -D pvalues -D assessment -d $test
done
