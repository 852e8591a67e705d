"""Makes compiled graphs call PyTorch's random ops, and not Inductor's own generator."""

import torch
import torch._inductor.config
from torch._functorch import compile_utils
from torch._inductor.decomposition import decompositions

from .patches import Patches


class _SeededOps:
    """Stands for the compiler's list of the ops whose equal calls it must not merge.

    That list lacks ours and some of PyTorch's, so in release 2.10 two dropouts would share a mask.
    """

    def __contains__(self, op: object) -> bool:
        return isinstance(op, torch._ops.OpOverloadPacket) and any(
            torch.Tag.nondeterministic_seeded in getattr(op, name).tags for name in op.overloads()
        )


def install(patches: Patches) -> None:
    # A plain assignment holds only in this thread, and gives way to torch.compile's options.
    entries = torch._inductor.config._config  # type: ignore[attr-defined]
    patches.replace(torch._inductor.config, "fallback_random", True)
    patches.replace(entries["fallback_random"], "env_value_force", True)
    bernoulli = torch.ops.aten.bernoulli.default
    if bernoulli in decompositions:  # which compares a uniform draw, and so gives other values
        patches.callback(decompositions.__setitem__, bernoulli, decompositions.pop(bernoulli))
    patches.replace(compile_utils, "rand_ops", _SeededOps())
    # Graphs that are cached on disk name our ops, so no other program may find them.
    config = torch.compiler.config
    patches.replace(config, "cache_key_tag", f"{config.cache_key_tag}+seedwell")
    torch.compiler.reset()
    patches.callback(torch.compiler.reset)
