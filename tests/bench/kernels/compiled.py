"""The contenders whose loops are in C: Seedwell, oneMKL, libstdc++ and a pass over memory."""

import ctypes
from collections.abc import Iterable, Iterator
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path

import report
import torch
from cases import LIBSTDCXX, MEMORY, ONEMKL, Case, Input
from race import Contender, Repeat
from work import DTYPES, Work

FOLDER = report.BUILD / "tests" / "bench" / "kernels"

seedwell = ctypes.CDLL(FOLDER / "libbench_seedwell.so")
libstdcxx = ctypes.CDLL(FOLDER / "libbench_libstdcxx.so")
bare_pass = ctypes.CDLL(FOLDER / "libbench_memory.so")
onemkl = None
if (FOLDER / "libbench_onemkl.so").exists():
    onemkl = ctypes.CDLL(FOLDER / "libbench_onemkl.so")


class Operand(ctypes.Structure):
    _fields_ = [
        ("number", c_char_p),
        ("dtype", c_char_p),
        ("data", c_void_p),
        ("ndim", c_int),
        ("shape", c_int64 * 8),
        ("strides", c_int64 * 8),
    ]


class Buffer(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("element_bytes", c_size_t)]


class OneMklJob(ctypes.Structure):
    _fields_ = [
        ("routine", c_int),
        ("method", c_int),
        ("parameters", c_double * 3),
        ("vectors", c_void_p * 2),
        ("streams", c_void_p * 2),
        ("out", c_void_p),
        ("count", c_int),
        ("threads", c_int),
    ]

    def __del__(self) -> None:
        onemkl.onemkl_close(ctypes.byref(self))


def checked(library: ctypes.CDLL, name: str, *argtypes: type) -> ctypes._CFuncPtr:
    """A function that returns false when it fails, made to raise instead."""

    def check(succeeded: bool, *_: object) -> None:
        if not succeeded:
            raise RuntimeError(f"{name} failed")

    function = library[name]
    function.argtypes, function.restype, function.errcheck = argtypes, c_bool, check
    return function


def bind_libstdcxx(work: Work) -> Repeat:
    repeat = checked(libstdcxx, "libstdcxx_repeat", c_void_p, c_size_t, c_size_t)
    return partial(repeat, work.out.data_ptr(), len(work.out))


def bind_engine(threads: int, work: Work) -> Repeat:
    repeat = checked(seedwell, "seedwell_engine_repeat", c_void_p, c_size_t, c_int, c_size_t)
    return partial(repeat, work.out.data_ptr(), len(work.out), threads)


def call(
    op: str, args: Iterable[float | torch.Tensor], threads: int = 1, whole_columns: int = 0
) -> Repeat:
    """The first of `args` is the output."""
    names = {dtype: name.encode() for name, dtype in DTYPES.items()}
    operands = [
        Operand(None, names[arg.dtype], arg.data_ptr(), arg.ndim, (*arg.shape,), arg.stride())
        if torch.is_tensor(arg)
        else Operand(repr(arg).encode())
        for arg in args
    ]
    repeat = checked(
        seedwell, "seedwell_repeat", c_char_p, POINTER(Operand), c_int, c_int64, c_int, c_size_t
    )
    array = (Operand * len(operands))(*operands)
    return partial(repeat, op.encode(), array, len(operands), whole_columns, threads)


def bind_seedwell(threads: int, work: Work) -> Repeat:
    out = work.out
    if work.case.op == "bernoulli_packed":
        out = out[: (len(out) + 7) // 8].view(torch.uint8)
    if work.case.row:
        out = out.view(-1, work.case.row)
    return call(work.case.op, (out, *work.args), threads)


def ours(case: Case, threads: int) -> Contender:
    bind = bind_engine if case.op == "mt19937_64" else bind_seedwell
    return Contender("Seedwell", "", threads, partial(bind, threads))


GENERATORS = (ONEMKL, "oneMKL ARS5", "oneMKL SFMT")

# oneMKL's routines: the ops and dtypes that each can stand for, and its methods by their number.
# Its integers are always 32 bits wide. Its f64 routines are left out, since they spend only 32
# random bits on a value.
ROUTINES = (
    (("bits",), ("u32",), ("",)),
    (("bits",), ("u64",), ("",)),
    (("uniform",), ("f32",), ("",)),
    (("normal",), ("f32",), ("BOXMULLER", "BOXMULLER2", "ICDF")),
    (("lognormal",), ("f32",), ("BOXMULLER2", "ICDF")),
    (("exponential",), ("f32",), ("",)),
    (("gumbel",), ("f32",), ("",)),
    (("gamma",), ("f32",), ("",)),
    (("randint",), ("u8", "i16", "i32"), ("",)),
    (("bernoulli", "bernoulli_packed"), ("bool",), ("",)),
    (("poisson",), ("i32",), ("PTPE", "POISNORM")),
    *(
        ((op,), ("f32",), ("",))
        for op in ("beta", "cauchy", "chi_square", "laplace", "rayleigh", "weibull")
    ),
    (("multivariate_normal",), ("f32",), ("BOXMULLER", "BOXMULLER2", "ICDF")),
    *(
        ((op,), ("i64",), ("",))
        for op in ("binomial", "negative_binomial", "geometric", "hypergeometric", "multinomial")
    ),
    (("poisson tensors",), ("i64",), ("POISNORM",)),
)


def bind_onemkl(generator: int, routine: int, method: int, threads: int, work: Work) -> Repeat:
    numbers, vectors = work.args, ()
    if work.case.op == "multinomial":
        work.args[0].div_(work.args[0].sum())
    if work.case.row or work.case.name == "poisson tensors":
        numbers = (work.case.row, *(arg for arg in work.args if not torch.is_tensor(arg)))
        vectors = tuple(arg.data_ptr() for arg in work.args if torch.is_tensor(arg))
    out = work.out
    job = OneMklJob(routine, method, numbers, vectors, (), out.data_ptr(), len(out), threads)
    checked(onemkl, "onemkl_open", POINTER(OneMklJob), c_int)(job, generator)
    return partial(checked(onemkl, "onemkl_repeat", POINTER(OneMklJob), c_size_t), job)


def peers(case: Case, threads: int) -> Iterator[Contender]:
    if case.op == "mt19937_64" and threads == 1:  # it cannot jump ahead to share a fill
        yield Contender(LIBSTDCXX, "", 1, bind_libstdcxx)
    if not onemkl:
        return
    has_tensors = any(isinstance(arg, Input) and not case.row for arg in case.args)
    for routine, (ops, dtypes, methods) in enumerate(ROUTINES):
        if case.op + " tensors" * has_tensors in ops and case.dtype in dtypes:
            for generator, library in enumerate(GENERATORS[: 3 if threads == 1 else 1]):
                for method, name in enumerate(methods):
                    bind = partial(bind_onemkl, generator, routine, method, threads)
                    yield Contender(library, name, threads, bind)


def bind_memory(threads: int, work: Work) -> Repeat:
    size = len(work.out)
    tensors = [t for t in (work.out, *work.args) if torch.is_tensor(t) and len(t) == size]
    buffers = (Buffer * len(tensors))(*((t.data_ptr(), t.itemsize * t.stride(0)) for t in tensors))
    repeat = checked(bare_pass, "memory_repeat", POINTER(Buffer), c_int, c_size_t, c_int, c_size_t)
    return partial(repeat, buffers, len(buffers), size, threads)


def memory(threads: int) -> Contender:
    return Contender(MEMORY, "", threads, partial(bind_memory, threads))


def code_paths() -> str:
    """Which code each library chose. oneMKL shows it by the library that it loads."""
    seedwell.seedwell_isa.restype = c_char_p
    mapped = Path("/proc/self/maps").read_text()
    path = mapped.partition("libmkl_vml_")[2].partition(".")[0] or "not used"
    return (
        f"Seedwell {seedwell.seedwell_isa().decode()}, oneMKL {path}, "
        f"PyTorch {torch.backends.cpu.get_cpu_capability().lower()}"
    )
