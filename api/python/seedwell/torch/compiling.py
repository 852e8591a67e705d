"""Makes compiled graphs call PyTorch's random ops, and not Inductor's own generator."""

import torch
import torch._inductor.config
from torch._inductor.decomposition import decompositions

from .patches import Patches


def install(patches: Patches) -> None:
    # A plain assignment holds only in this thread, and gives way to torch.compile's options.
    entries = torch._inductor.config._config  # type: ignore[attr-defined]
    patches.replace(torch._inductor.config, "fallback_random", True)
    patches.replace(entries["fallback_random"], "env_value_force", True)
    bernoulli = torch.ops.aten.bernoulli.default
    if bernoulli in decompositions:  # which compares a uniform draw, and so gives other values
        patches.callback(decompositions.__setitem__, bernoulli, decompositions.pop(bernoulli))
    # Graphs that are cached on disk name our ops, so no other program may find them.
    config = torch.compiler.config
    patches.replace(config, "cache_key_tag", f"{config.cache_key_tag}+seedwell")
    torch.compiler.reset()
    patches.callback(torch.compiler.reset)
