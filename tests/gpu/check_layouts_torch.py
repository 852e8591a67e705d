"""Holds torch-cuda against real PyTorch on cuda:0: values, offsets taken, and the GPU's name.

Usage: python3 check_layouts_torch.py BUILD_DIR
"""

import itertools
import sys
from pathlib import Path

try:
    import torch
except ImportError:
    torch = None
if torch is None or not torch.cuda.is_available():
    print("skipped the comparison of torch-cuda with PyTorch: it needs torch with a CUDA device")
    sys.exit(0)

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "layouts"))
from layout_calls import Kernels  # noqa: E402

SEED, OFFSET = 2**40 + 7, 2**34 - 4
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
METHODS = {"uniform": "uniform_", "normal": "normal_", "randint": "random_"}

kernels = Kernels(Path(sys.argv[1]))
gpu = torch.cuda.get_device_properties(0)
grid_cap = gpu.multi_processor_count * (gpu.max_threads_per_multi_processor // 256)


def view(tensor):
    dtype = str(tensor.dtype).removeprefix("torch.")
    return kernels.vector(tensor.data_ptr(), dtype, tensor.numel(), tensor.is_cuda)


def theirs(op, dtype, args, count):
    generator = torch.Generator("cuda").manual_seed(SEED)
    generator.set_offset(OFFSET)
    out = torch.empty(count, dtype=dtype, device="cuda")
    getattr(out, METHODS.get(op, "bernoulli_"))(*args, generator=generator)
    return out, generator.get_offset() - OFFSET


def ours(op, dtype, args, count, device):
    out = torch.empty(count, dtype=dtype, device=device)
    moved = [arg.to(device) if torch.is_tensor(arg) else arg for arg in args]
    views = [view(arg) if torch.is_tensor(arg) else arg for arg in moved]
    torch.cuda.synchronize()
    cost = kernels.fill(
        view(out), "torch-cuda", op, *views, seed=SEED, offset=OFFSET, grid_cap=grid_cap, threads=8
    )
    torch.cuda.synchronize()
    return out.cuda(), cost


def agrees(op, dtype, args, count, device):
    expected, increment = theirs(op, dtype, args, count)
    got, cost = ours(op, dtype, args, count, device)
    exact = torch.equal(got, expected)
    near = op == "normal" and torch.allclose(
        got, expected, rtol=torch.finfo(dtype).eps, atol=1e-5 * args[1]
    )
    values = "exact" if exact else "near" if near else "WRONG"
    offsets = cost if cost == increment else f"WRONG: {cost}, not {increment}"
    print(f"{op:9} {dtype!s:14} {count:>10} on {device:4}  values {values:5}  offsets {offsets}")
    return (exact or near) and cost == increment


def cases():
    for count in [1, 1000, 256 * grid_cap + 1, 5_000_003]:
        for dtype in FLOATS:
            yield "uniform", dtype, (-0.1, 2.7), count
            yield "normal", dtype, (0.1, 2.3), count
            yield "bernoulli", dtype, (0.3,), count
        yield "bernoulli", torch.bool, (torch.rand(count, device="cuda"),), count
        for dtype, high in itertools.product([torch.int32, torch.int64], [2**28 - 11, 2**28 - 10]):
            yield "randint", dtype, (-10, high), count
    if gpu.total_memory > 12 << 30:
        yield "uniform", torch.float32, (0.0, 1.0), 2**29 + 3  # PyTorch cuts this one in two


def name_agrees():
    try:
        named = kernels.grid_cap(gpu.name)
    except ValueError:
        print(f"{gpu.name} is not known by name; its grid cap is {grid_cap}")
        return True
    print(f"{gpu.name}: grid cap {grid_cap}, and {named} by its name")
    return named == grid_cap


results = [agrees(*case, device) for case in cases() for device in ("cuda", "cpu")]
print(f"PyTorch {torch.__version__}: {sum(results)} of {len(results)} cases agree")
sys.exit(0 if name_agrees() and all(results) else 1)
