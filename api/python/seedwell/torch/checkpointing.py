"""Makes a checkpointed block repeat its draws, whatever `preserve_rng_state` says."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils import checkpoint

from ..errors import ConflictError
from .patches import Patches


def install(patches: Patches) -> None:
    stock_forward = vars(checkpoint.CheckpointFunction)["forward"]
    stock_frame: Callable[..., None] = checkpoint._CheckpointFrame.__init__
    is_enabled = True

    def disable() -> None:
        nonlocal is_enabled
        is_enabled = False

    def from_here(block: Callable[..., Any]) -> Callable[..., Any]:
        if torch.compiler.is_compiling():  # a graph keeps the places of its draws
            return block
        start = torch.get_rng_state()

        def recompute(*args: Any, **kwargs: Any) -> Any:
            if not is_enabled:
                raise ConflictError(
                    "a checkpointed block would get other numbers than it had, because its run "
                    "has been disabled: call backward() while the run is enabled"
                )
            reached = torch.get_rng_state()
            torch.set_rng_state(start)
            try:
                return block(*args, **kwargs)
            finally:
                torch.set_rng_state(reached)

        return recompute

    def reentrant_forward(ctx: Any, block: Callable[..., Any], *args: Any) -> Any:
        recompute = from_here(block)
        outputs = stock_forward(ctx, block, *args)
        ctx.run_function = recompute
        return outputs

    def start_frame(frame: Any, recompute: Callable[..., Any], *args: Any, **kwargs: Any) -> None:
        stock_frame(frame, from_here(recompute), *args, **kwargs)

    patches.callback(disable)
    patches.callback(setattr, checkpoint.CheckpointFunction, "forward", stock_forward)
    checkpoint.CheckpointFunction.forward = staticmethod(reentrant_forward)
    patches.replace(checkpoint._CheckpointFrame, "__init__", start_frame)
