"""seedwell.torch.enable on several ranks, and the examples of its page."""

import pytest
from manual import fenced

pytestmark = pytest.mark.frameworks


def test_every_way_of_dividing_a_model_trains_as_one_process_does(root, python):
    python((root / "tests/python/enable_ranks.py").read_text(), GLOO_SOCKET_IFNAME="lo")


def test_the_page_runs(root, python):
    report = python("\n".join(fenced(root / "docs/pytorch.md", "python")))
    assert "that differ: 0" in report and "not covered" not in report
