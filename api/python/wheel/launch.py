#!python
"""Installed under each program's name. It becomes that program, without importing the package."""

import os
import signal
import sys
from importlib.util import find_spec

spec = find_spec("seedwell")
assert spec and spec.origin, "the package seedwell is not installed for this Python"
name = os.path.basename(sys.argv[0])

# Python ignores these, and the commands that `seedwell exec` runs would inherit that.
for number in signal.SIGPIPE, signal.SIGXFSZ:
    signal.signal(number, signal.SIG_DFL)
os.execv(os.path.join(os.path.dirname(spec.origin), name), [name, *sys.argv[1:]])
