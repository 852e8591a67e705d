"""Makes compiled graphs call PyTorch's random ops in their order, and not Inductor's generator."""

from typing import Any

import torch
import torch._dynamo
import torch._inductor.config
from torch._functorch import compile_utils

from .patches import Patches


class _SeededOps:
    """Stands for the compiler's list of the ops whose equal calls it must not merge.

    That list lacks ours and some of PyTorch's, so in release 2.10 two dropouts would share a mask.
    """

    def __contains__(self, op: object) -> bool:
        return isinstance(op, torch._ops.OpOverloadPacket) and any(
            torch.Tag.nondeterministic_seeded in getattr(op, name).tags for name in op.overloads()
        )


def _adjust_inductor(patches: Patches) -> None:
    from torch._inductor.decomposition import decompositions
    from torch._inductor.fx_passes import post_grad
    from torch._inductor.lowering import make_fallback
    from torch._prims.rng_prims import run_and_save_rng_state

    bernoulli = torch.ops.aten.bernoulli.default
    if bernoulli in decompositions:  # which compares a uniform draw, and so gives other values
        patches.callback(decompositions.__setitem__, bernoulli, decompositions.pop(bernoulli))
        # Left to find this fallback by itself, Inductor raises wherever the variable CI is set.
        make_fallback(bernoulli, warn=False)

    # Inductor keeps random ops in order, but overlooks those of a checkpointed block.
    is_random = getattr(post_grad, "_is_nondeterministic_seeded_node", None)
    if is_random is None:  # an older release, which does not order them
        return
    patches.replace(
        post_grad,
        "_is_nondeterministic_seeded_node",
        lambda node: is_random(node) or node.target is run_and_save_rng_state,
    )


def install(patches: Patches) -> None:
    # A plain assignment holds only in this thread, and gives way to torch.compile's options.
    entries = torch._inductor.config._config
    patches.replace(torch._inductor.config, "fallback_random", True)
    patches.replace(entries["fallback_random"], "env_value_force", True)
    patches.replace(compile_utils, "rand_ops", _SeededOps())
    # Graphs that are cached on disk name our ops, so no other program may find them.
    config = torch.compiler.config
    patches.replace(config, "cache_key_tag", f"{config.cache_key_tag}+seedwell")
    torch.compiler.reset()
    patches.callback(torch.compiler.reset)

    # Importing all of Inductor takes seconds, so that waits until something is compiled.
    pending = [_adjust_inductor]
    handler = torch._dynamo.callback_handler
    run_callbacks = handler.run_start_callbacks

    def on_compile(*args: Any) -> None:
        while pending:
            pending.pop()(patches)
        run_callbacks(*args)

    # torch.compiler.reset() would drop a registered callback.
    patches.replace(handler, "run_start_callbacks", on_compile)
