"""The build back end: scikit-build-core's, after which auditwheel bundles the shared libraries."""

import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any

from scikit_build_core import build

build_sdist = build.build_sdist
get_requires_for_build_sdist = build.get_requires_for_build_sdist
get_requires_for_build_wheel = build.get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        bare = os.path.join(folder, build.build_wheel(folder, config_settings))
        repaired = os.path.join(folder, "repaired")
        repair = [sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, bare]
        subprocess.run(repair, check=True)
        (name,) = os.listdir(repaired)
        shutil.move(os.path.join(repaired, name), os.path.join(wheel_directory, name))
    return name
