import pytest

from .driver import Driver


@pytest.fixture(scope="session")
def driver_path(build):
    return build / "tests" / "conformance" / "conformance_driver"


@pytest.fixture(scope="session")
def native(driver_path):
    """The kernels as this build runs them by default."""
    with Driver(driver_path) as driver:
        yield driver


@pytest.fixture(scope="session")
def stepped(driver_path):
    """The CUDA kernels, stepped on the host."""
    with Driver(f"{driver_path}_cuda") as driver:
        yield driver
