"""Tensors on the host-stepped cuda:0, in the two ways that frameworks offer theirs.

That device's memory is the host's, so NumPy describes it, and only the device type is changed.
"""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int32, c_size_t, c_void_p

import numpy as np
import seedwell

DL_CUDA, DL_TENSOR_BYTES = 2, 48

device = ctypes.CDLL(seedwell._native.__file__)
device.framework_allocate.restype = device.framework_stream_new.restype = c_void_p
device.framework_allocate.argtypes, device.framework_pause.argtypes = [c_size_t], [c_bool]
device.framework_stream_finish.argtypes = [c_void_p]
device.framework_capture_begin.argtypes = device.framework_capture_replay.argtypes = [c_void_p]
device.framework_captured_draw.argtypes = [c_void_p, c_void_p, ctypes.c_uint64, ctypes.c_uint64]
device.framework_captured_draw.restype = c_bool

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_new = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Tensor:
    current_stream = None

    def __init__(self, count):
        memory = ctypes.cast(device.framework_allocate(4 * count), POINTER(ctypes.c_float))
        self.values = np.ctypeslib.as_array(memory, [count])
        self.values[:] = 0

    def capsule(self):
        capsule = self.values.__dlpack__()
        c_int32.from_address(capsule_pointer(capsule, b"dltensor") + 8).value = DL_CUDA
        return capsule


class LikeCuPy(Tensor):
    @property
    def __cuda_array_interface__(self):
        return {"stream": self.current_stream}

    def __dlpack_device__(self):
        return DL_CUDA, 0

    def __dlpack__(self, stream):
        assert stream == self.current_stream
        return self.capsule()


@CFUNCTYPE(c_int, ctypes.py_object, c_void_p)
def view(tensor, out):
    tensor.kept = tensor.capsule()
    ctypes.memmove(out, capsule_pointer(tensor.kept, b"dltensor"), DL_TENSOR_BYTES)
    return 0


@CFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p))
def current_stream(device_type, index, out):
    out[0] = Tensor.current_stream
    return (device_type, index) != (DL_CUDA, 0)


# Version 1.0, no older table, and only the last two of the five functions.
EXCHANGE = (c_void_p * 7)(
    1, *[None] * 4, *(ctypes.cast(f, c_void_p) for f in (view, current_stream))
)
EXCHANGE_NAME = b"dlpack_exchange_api"


class LikeTorch(Tensor):
    __dlpack_c_exchange_api__ = capsule_new(EXCHANGE, EXCHANGE_NAME, None)
