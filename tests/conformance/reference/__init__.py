"""The native algorithms in NumPy, written from the specification and sharing no code with the C."""

import numpy as np

from ..dtypes import FLOATS, STORAGE, narrow
from . import counts, floats, integers, laws, masks, order
from .stream import Stream

OPS = floats.OPS | integers.OPS | masks.OPS | order.OPS


def stored(draw):
    """What the driver should give for the same draw."""
    with np.errstate(all="ignore"):
        if counts.defines(draw):
            values = counts.values(Stream.of(draw), draw)
        elif draw.op in laws.LAWS and (
            draw.op not in OPS or laws.replaces_scalar_op(draw.op, draw.args)
        ):
            values = laws.values(Stream.of(draw), draw)
        else:
            values = OPS[draw.op](Stream.of(draw), draw.dtype, *draw.args)
        if draw.dtype in FLOATS and values.dtype != STORAGE[draw.dtype]:
            values = narrow(values, draw.dtype)
    return values.astype(STORAGE[draw.dtype]).reshape(draw.shape)
