import pytest

from .layout_calls import Kernels


@pytest.fixture(scope="session")
def kernels(build):
    return Kernels(build)
