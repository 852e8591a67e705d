import re
import shutil
import subprocess

import pytest
from auditing import Auditor
from chromium import Browser


@pytest.fixture
def cli(build, tmp_path, daemon):
    return Auditor(build, tmp_path, daemon)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not shutil.which("chromedriver"):
        pytest.skip("needs chromium-driver")
    with subprocess.Popen(
        ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
    ) as driver:
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            made = Browser(int(next(filter(None, started))[1]), tmp_path_factory.mktemp("profile"))
            yield made
            made.call("", "DELETE")
        finally:
            driver.terminate()


def pytest_itemcollected(item):
    item.add_marker("asan")
