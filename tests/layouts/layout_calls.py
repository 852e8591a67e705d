"""The op table through ctypes, on NumPy arrays or on any other memory."""

import ctypes as c

import numpy as np

LAYOUTS = ["native", "paddle-cpu", "paddle-gpu", "torch-cuda"]
MAX_DIMS = 8
Dims = c.c_int64 * MAX_DIMS


class Tensor(c.Structure):
    _fields_ = [
        ("data", c.c_void_p),
        ("device", c.c_int * 2),
        ("dtype", c.c_int),
        ("ndim", c.c_int),
        ("shape", Dims),
        ("strides", Dims),
    ]


class Shard(c.Structure):
    _fields_ = [("ndim", c.c_int), ("shape", Dims), ("start", Dims)]


class Engine(c.Structure):
    _fields_ = [("words", c.c_uint64 * 312), ("position", c.c_uint32)]


class Value(c.Union):
    _fields_ = [("real", c.c_double), ("integer", c.c_int64), ("tensor", c.POINTER(Tensor))]


class Arg(c.Structure):
    _fields_ = [("kind", c.c_int), ("value", Value)]


class Draw(c.Structure):
    _fields_ = [
        ("seed", c.c_uint64),
        ("offset", c.c_uint64),
        ("shard", c.POINTER(Shard)),
        ("cursor", c.c_void_p),
        ("layout", c.c_int),
        ("grid_cap", c.c_uint32),
        ("engine", c.POINTER(Engine)),
        ("engine_draws_left", c.c_void_p),
    ]


class Call(c.Structure):
    _fields_ = [
        ("op", c.c_void_p),
        ("out", c.POINTER(Tensor)),
        ("args", Arg * 4),
        ("draw", Draw),
        ("threads", c.c_int),
        ("stream", c.c_void_p),
    ]


class Error(c.Structure):
    _fields_ = [("status", c.c_int), ("message", c.c_char * 1024)]


def storage(dtype):
    """NumPy has no bfloat16, so its bits travel as uint16."""
    return np.dtype("uint16" if dtype == "bfloat16" else dtype)


def bits(array):
    return array.view(f"u{array.itemsize}")


def arg_of(value):
    if isinstance(value, Tensor):
        return Arg(4, Value(tensor=c.pointer(value)))
    return Arg(2, Value(integer=value)) if isinstance(value, int) else Arg(1, Value(real=value))


class Kernels:
    def __init__(self, build):
        self.library = c.CDLL(str(build / "libseedwell_kernels.so"))
        self.library.sw_op_find.restype = c.c_void_p
        self.library.sw_engine_next.restype = c.c_uint64

    def checked(self, function, *args):
        error = Error()
        if getattr(self.library, function)(*args, c.byref(error)):
            raise ValueError(error.message.decode())

    def engine(self, seed, direct=False, skipped=0):
        engine = Engine()
        seeder = self.library.sw_engine_seed_direct if direct else self.library.sw_engine_seed
        seeder(c.byref(engine), c.c_uint64(seed))
        self.library.sw_engine_skip(c.byref(engine), c.c_uint64(skipped))
        return engine

    def next_draw(self, engine):
        return self.library.sw_engine_next(c.byref(engine))

    def grid_cap(self, name):
        cap = c.c_uint32()
        self.checked("sw_grid_cap_parse", name.encode(), c.byref(cap))
        return cap.value

    def vector(self, address, dtype, count, cuda=False):
        code = c.c_int()
        self.checked("sw_dtype_parse", dtype.encode(), c.byref(code))
        return Tensor(address, (cuda, 0), code, 1, (count,), (1,))

    def view(self, array, dtype=None):
        tensor = self.vector(array.ctypes.data, dtype or array.dtype.name, array.size)
        tensor.owner = array
        return tensor

    def fill(self, out, layout, op, *args, whole=None, start=0, engine=None, threads=1, **draw):
        """Runs the op into a Tensor, and returns the offsets that it takes."""
        call = Call(self.library.sw_op_find(op.encode()), c.pointer(out), threads=threads)
        call.args = tuple(arg_of(value) for value in args)
        call.draw = Draw(layout=LAYOUTS.index(layout), **draw)
        if whole is not None:
            call.draw.shard = c.pointer(Shard(1, (whole,), (start,)))
        if engine is not None:
            call.draw.engine = c.pointer(engine)
        cost = c.c_uint64()
        self.checked("sw_call_cost", c.byref(call), c.byref(cost))
        self.checked("sw_call_run", c.byref(call))
        return cost.value

    def draw(self, dtype, count, *args, **options):
        """Like `fill`, but into a new array: returns that and the cost."""
        out = np.empty(count, storage(dtype))
        return out, self.fill(self.view(out, dtype), *args, **options)
