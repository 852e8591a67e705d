"""NumPy's own tests of Generator. numpy_suite.py lists those that are left out, and why."""

import re
from pathlib import Path

SCRIPT = """
    import sys, pytest
    sys.dont_write_bytecode = True
    sys.path.insert(0, sys.argv[1])
    import numpy_suite
    modules = [f"numpy.random.tests.{name}" for name in numpy_suite.MODULES]
    options = "-q --tb=short --noconftest -c pytest.ini -p no:cacheprovider --disable-warnings"
    sys.exit(pytest.main([*options.split(), "--pyargs", *modules], [numpy_suite]))
"""


def test_numpys_own_tests_pass(python):
    Path("pytest.ini").touch()
    report = python(SCRIPT, Path(__file__).parent, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert int(re.search(r"(\d+) passed", report)[1]) > 350, report
