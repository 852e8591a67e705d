"""The two things that kernel calls ask of autograd. It is imported only once PyTorch has been.

Each public call wraps a private one, at three times its cost, which shows in a small draw. The
private ones serve only in the release that the tests have held them against.
"""

import torch

from . import _native

_TESTED_RELEASE = "2.16."

if torch.__version__ >= "2.4":
    from torch.utils.module_tracker import ModuleTracker

    _tracker = ModuleTracker()

    def is_in_backward() -> bool:
        return bool(_tracker.is_bw)
else:  # too old for the adapter, but a program may have it imported beside us

    def is_in_backward() -> bool:
        return False


if torch.__version__.startswith(_TESTED_RELEASE):
    note_write = torch._C._increment_version
    _native.watch_backward(torch._C._current_graph_task_id, -1)
else:

    def note_write(tensors: tuple[torch.Tensor]) -> None:
        torch.autograd.graph.increment_version(*tensors)

    _native.watch_backward(is_in_backward, False)
