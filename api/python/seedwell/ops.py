"""The tensor ops of the op table, such as `logical_not(x)`, `cast(x, dtype=...)` and `mul(x, y)`.

The random ops are methods of a Cursor, a Draw or an Engine.
"""

from ._native import Op, tensor_ops

__all__ = list(tensor_ops)
globals().update(tensor_ops)


def __getattr__(name: str) -> Op:
    raise AttributeError(f"there is no tensor op {name!r}; they are {', '.join(tensor_ops)}")
