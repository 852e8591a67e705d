import pytest
from auditing import Auditor


@pytest.fixture
def cli(build, tmp_path, daemon):
    return Auditor(build, tmp_path, daemon)
