"""The manual's Python runs as it is printed, each page's blocks in turn."""

import pytest
from manual import fenced

pytestmark = pytest.mark.quick


@pytest.fixture
def run_page(root, python):
    def run(page, check, **env):
        return python("".join([*fenced(root / "docs" / page, "python"), check]), **env)

    return run


def test_the_page_on_the_package(run_page):
    shown = run_page("python.md", "print(verdict, len(set(means)))", SLURM_ARRAY_TASK_ID="2")
    assert shown.endswith("pass 100")


def test_the_page_on_numpy(run_page):
    assert run_page("numpy.md", "print(len(set(means)))") == "8"


@pytest.mark.frameworks
def test_the_page_on_frameworks(run_page):
    assert "[256, 2, 2]" in run_page("python-frameworks.md", "assert len(set(picks.tolist())) == 8")


def test_the_page_on_distributions(run_page):
    small, _, large = run_page("distributions.md", "print(*x.mean(axis=0))").split()
    assert float(small) < 0.01 and float(large) > 0.98


def test_the_page_on_counts(run_page):
    run_page("counts.md", "assert infected[0] <= 10 and (dice.sum(axis=1) == 20).all()")


@pytest.mark.parametrize("page", ["algorithms.md", "laws.md"])
def test_the_assertion_that_opens_a_specification(root, python, page):
    (example,) = fenced(root / "docs" / page, "python")
    python(example)


def test_the_page_on_choosing(run_page):
    run_page("choosing.md", "assert sorted(table.tolist()) == np.arange(12).reshape(6, 2).tolist()")
