#!/usr/bin/env bash
# Checks and times the CUDA kernels on cuda:0. Needs only a C and C++ compiler, nvcc, CMake and make.
# CUDA_VISIBLE_DEVICES chooses the card.
set -euo pipefail

limit_s=570 # for all the steps together
sizes=() wheel='' failed=() skipped=() missed=()

usage() {
    cat >&2 <<'END'
usage: ./dev gpu-check [--quick] [--wheel FILE]
  --quick        use small sizes throughout, and time nothing
  --wheel FILE   check this wheel of the Python package, and not the one that python3 has
END
    exit 2
}

stop() {
    echo "gpu-check: $*" >&2
    exit 1
}

# step NAME COMMAND... runs the command in what is left of the time. What the command leaves out, it
# names on a line that starts with "skipped", and a target that it misses on one with "MISSED".
step() {
    local status=124 left=$((limit_s - SECONDS)) line
    echo "== $1"
    : >"$build/step.log"
    if ((left > 0)); then
        timeout "$left" "${@:2}" 2>&1 | tee "$build/step.log" && status=0 || status=$?
    fi
    while read -r line; do
        case $line in
        skipped\ *) skipped+=("in $1: ${line#skipped }") ;;
        *MISSED*) missed+=("in $1: $line") ;;
        esac
    done <"$build/step.log"
    case $status in
    0) ;;
    124) failed+=("$1 (out of time)") ;;
    *) failed+=("$1") ;;
    esac
}

check_with_python() {
    if [[ $wheel ]]; then
        rm -rf "$build/wheel"
        step "unpacking the wheel" python3 -m pip install --quiet --no-index --no-deps \
            --target "$build/wheel" "$wheel"
        export PYTHONPATH=$build/wheel${PYTHONPATH:+:$PYTHONPATH}
    fi
    if ! python3 -c 'import numpy, sys, torch; sys.exit(not torch.cuda.is_available())' 2>/dev/null; then
        skipped+=("the Python package and the comparisons with PyTorch: python3 lacks NumPy or a torch that can use the GPU")
        return
    fi
    for check in check_*.py; do
        [[ ${#sizes[@]} -gt 0 && $check == check_speed_* ]] || step "${check%.py}" env PYTHONUNBUFFERED=1 python3 "$check" "$build"
    done
}

check_with_sanitizer() {
    local sanitize=(env CUDA_LAUNCH_BLOCKING=1 compute-sanitizer --error-exitcode 1)
    if ! command -v compute-sanitizer >/dev/null; then
        skipped+=("the memory checks: compute-sanitizer is not on the PATH")
    elif ! timeout 60 "${sanitize[@]}" "$build/gpu_probe" >"$build/sanitizer.log" 2>&1; then
        skipped+=("the memory checks: compute-sanitizer fails even on a program with none of Seedwell in it; see $build/sanitizer.log")
    else
        for check in "${checks[@]%.c}"; do
            step "$check under memcheck" "${sanitize[@]}" --tool memcheck "$build/$check" --quick
        done
        step "check_random under initcheck" "${sanitize[@]}" --tool initcheck "$build/check_random" --quick
    fi
}

while (($#)); do
    case $1 in
    --quick) sizes=(--quick) ;;
    --wheel)
        (($# > 1)) || usage
        [[ -f $2 ]] || stop "there is no file $2"
        wheel=$(realpath "$2")
        shift
        ;;
    *) usage ;;
    esac
    shift
done

cd "$(dirname "$(readlink -f "$0")")"
build=${SEEDWELL_GPU_BUILD:-$(realpath -m ../../build/gpu-check)}
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
[[ -e /dev/nvidiactl || -e /dev/dxg ]] || nvidia-smi -L >/dev/null 2>&1 ||
    stop "this machine has no NVIDIA GPU. ./dev test runs the same checks on a host-stepped one."
command -v cmake >/dev/null || stop "cmake is not on the PATH"

echo "== building in $build"
mkdir -p "$build"
if ! { cmake -S . -B "$build" && cmake --build "$build" -j "$(nproc)"; } >"$build/log" 2>&1; then
    tail -n 40 "$build/log" >&2
    stop "the build failed; $build/log has all of its output"
fi
"$build/gpu_probe" || stop "CUDA does not work here, even in a program with none of Seedwell in it"

checks=(check_*.c)
for check in "${checks[@]%.c}" gpu_runtime; do
    step "$check" "$build/$check" "${sizes[@]}"
done
if ((${#sizes[@]})); then
    skipped+=("the large sizes and the timings: --quick was given")
else
    step speed "$build/gpu_speed"
fi
check_with_python
check_with_sanitizer

echo "== after $SECONDS s"
((${#missed[@]} == 0)) || printf 'missed a speed target %s\n' "${missed[@]}"
((${#skipped[@]} == 0)) || printf 'skipped %s\n' "${skipped[@]}"
((${#failed[@]} == 0)) || printf 'FAILED: %s\n' "${failed[@]}"
((${#failed[@]} == 0)) || exit 1
echo "Every check that ran passed."
