"""The two things that kernel calls ask of autograd. It is imported only once PyTorch has been.

Each public call wraps a private one, at three times its cost, which shows in a small draw. The
private ones serve only in the release that the tests have held them against.
"""

import torch
from torch.utils.module_tracker import ModuleTracker

from . import _native

_TESTED_RELEASE = "2.16."

_tracker = ModuleTracker()


def is_in_backward() -> bool:
    return bool(_tracker.is_bw)


if torch.__version__.startswith(_TESTED_RELEASE):
    note_write = torch._C._increment_version
    _native.watch_backward(torch._C._current_graph_task_id, -1)
else:
    note_write = torch.autograd.graph.increment_version
    _native.watch_backward(is_in_backward, False)
