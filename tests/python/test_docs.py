"""The manual's Python, block after block, with stand-ins for what it leaves to the reader."""

import pytest
from manual import fenced

pytestmark = pytest.mark.quick

PACKAGE = """
import numpy as np, scipy.stats, seedwell
client = seedwell.local("seeds")
client.plan("prod7", 4).save("prod7.plan")
tensor, x, mask = np.zeros(5), np.ones(5, "f4"), np.ones(5, bool)
open("layer.swl", "w").write("x = input()\\ny = dropout(x)\\noutput y")
def simulate(cursor): cursor.normal(3)
def train(): cursor.normal(3)
"""

FRAMEWORKS = """
import numpy as np, paddle, seedwell, torch
from seedwell import Shard
from torch.utils.data import DataLoader
client, self, layer = seedwell.local("seeds"), torch.nn.Module(), torch.nn.Linear(4, 4)
rank = tensor_rank = layer_number = steps_done = 0
size, layer_count, images, x = 1, 2, np.zeros((300, 2, 2), "f4"), torch.ones(3)
"""


def test_the_page_on_the_package(root, python):
    blocks = fenced(root / "docs/python.md", "python")
    check = "assert verdict == 'pass' and values.shape == (3,)"
    assert "pass" in python("\n".join([PACKAGE, *blocks, check]), SLURM_ARRAY_TASK_ID="2")


@pytest.mark.frameworks
def test_the_page_on_frameworks_but_for_cuda(root, python):
    blocks = [b for b in fenced(root / "docs/python-frameworks.md", "python") if "cuda" not in b]
    check = "print(len(loader), list(data[next(iter(sampler))[0]].shape))"
    assert python("\n".join([FRAMEWORKS, *blocks, check])).endswith("1 [2, 2]")


def test_the_page_on_numpy(root, python):
    blocks = fenced(root / "docs/numpy.md", "python")
    assert python("\n".join([*blocks, "print(len(set(means)))"])) == "8"
