"""Refuses a PyTorch that is too old, before any other module trips over what it lacks."""

import torch

from ..errors import UnsupportedError

OLDEST_RELEASE = 2, 10  # the first with DLPack's exchange functions

if tuple(int(part) for part in torch.__version__.split(".")[:2]) < OLDEST_RELEASE:
    raise UnsupportedError(
        f"seedwell.torch needs PyTorch {'.'.join(map(str, OLDEST_RELEASE))} or later, and this is "
        f"{torch.__version__}"
    )
