#!/usr/bin/env bash
# Checks and times the CUDA kernels on cuda:0. Needs only a C and C++ compiler, nvcc, CMake and make.
# CUDA_VISIBLE_DEVICES chooses the card. With --quick, it uses small sizes throughout.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")"

build=${SEEDWELL_GPU_BUILD:-$(realpath -m ../../build/gpu-check)}
limit_s=570 # for all the steps together
failed=() skipped=()

stop() {
    echo "gpu-check: $*" >&2
    exit 1
}

# step NAME COMMAND... runs the command in what is left of the time. Status 77 is a skip.
step() {
    local status=124 left=$((limit_s - SECONDS))
    echo "== $1"
    if ((left > 0)); then
        timeout "$left" "${@:2}" && return
        status=$?
    fi
    case $status in
    77) skipped+=("$1: its output above says why") ;;
    124) failed+=("$1 (out of time)") ;;
    *) failed+=("$1") ;;
    esac
}

if [[ $# -gt 1 || ${1:---quick} != --quick ]]; then
    echo "usage: ./dev gpu-check [--quick]" >&2
    exit 2
fi
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
[[ -e /dev/nvidiactl || -e /dev/dxg ]] || nvidia-smi -L >/dev/null 2>&1 ||
    stop "this machine has no NVIDIA GPU. ./dev test runs the same checks on a host-stepped one."
for tool in nvcc cmake; do
    command -v "$tool" >/dev/null || stop "$tool is not on the PATH"
done

echo "== building in $build"
mkdir -p "$build"
if ! { cmake -S . -B "$build" && cmake --build "$build" -j "$(nproc)"; } >"$build/log" 2>&1; then
    tail -n 40 "$build/log" >&2
    stop "the build failed; $build/log has all of its output"
fi

checks=(check_*.c)
for check in "${checks[@]%.c}"; do
    step "$check" "$build/$check" "$@"
done
step speed "$build/gpu_speed" "$@"

if python3 -c 'import numpy, sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
    for check in check_*.py; do
        step "${check%.py}" python3 "$check" "$build"
    done
else
    skipped+=("the comparisons with PyTorch: python3 lacks NumPy or a torch that can use the GPU")
fi

if command -v compute-sanitizer >/dev/null; then
    sanitize=(env CUDA_LAUNCH_BLOCKING=1 compute-sanitizer --error-exitcode 1)
    for check in "${checks[@]%.c}"; do
        step "$check under memcheck" "${sanitize[@]}" --tool memcheck "$build/$check" --quick
    done
    step "check_random under initcheck" "${sanitize[@]}" --tool initcheck "$build/check_random" --quick
else
    skipped+=("the memory checks: compute-sanitizer is not on the PATH")
fi

echo "== after $SECONDS s"
((${#skipped[@]} == 0)) || printf 'skipped %s\n' "${skipped[@]}"
((${#failed[@]} == 0)) || printf 'FAILED: %s\n' "${failed[@]}"
((${#failed[@]} == 0)) || exit 1
echo "Every check that ran passed. Speed targets that were missed are marked MISSED above."
