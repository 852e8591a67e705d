"""Fixtures that every area's tests share."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    """The build folder under test."""
    return Path(os.environ.get("SEEDWELL_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def vectors():
    """The folder of outside known answers; tests that ask for it skip where it is absent."""
    folder = ROOT.parent / "shared" / "vectors"
    if not folder.is_dir():
        pytest.skip("no outside vectors beside the checkout")
    return folder


def pytest_addoption(parser):
    parser.addoption("--frameworks", action="store_true", help="test against PyTorch and Paddle")


def pytest_runtest_setup(item):
    if item.get_closest_marker("frameworks") and not item.config.getoption("--frameworks"):
        pytest.skip("needs ./dev test --frameworks")
