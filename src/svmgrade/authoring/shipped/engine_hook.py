"""Stops the installation at once on a Python for which CVXOPT has no wheel.

pip would otherwise try to compile CVXOPT, and fail with an error that tells a student nothing.
This file must also run on a Python that is too old for the rest.
"""

import sys
import sysconfig
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import sys_tags

_ON_EVERY_PYTHON = (
    "macosx_15_0_arm64",
    "macosx_15_0_x86_64",
    "manylinux_2_28_aarch64",
    "manylinux_2_28_x86_64",
    "musllinux_1_2_aarch64",
    "musllinux_1_2_x86_64",
    "win_amd64",
)
_OLDER_SYSTEMS = ("macosx_10_9_x86_64", "macosx_11_0_arm64", "manylinux_2_17_x86_64")
# The wheels of CVXOPT 1.3.2 and 1.3.3.
WHEELS = {
    "cp311": (*_ON_EVERY_PYTHON, *_OLDER_SYSTEMS),
    "cp312": (*_ON_EVERY_PYTHON, *_OLDER_SYSTEMS),
    "cp313": (*_ON_EVERY_PYTHON, "macosx_14_0_x86_64", "manylinux_2_17_x86_64"),
    "cp314": _ON_EVERY_PYTHON,
}
ADVICE = """
The libraries of this assignment are not all made for Python {}.{} on this computer.

Install Python 3.12, delete the folder .venv, and set up again with that Python.
  macOS, Linux:  python3.12 -m venv .venv
  Windows:       py -3.12 -m venv .venv
On Windows, take the installer called "64-bit", even if your computer has an ARM processor.
"""


class PythonCheck(BuildHookInterface):  # type: ignore[type-arg]
    """pip builds this folder before it fetches any library, so the check comes first."""

    def initialize(self, version: str, build_data: "dict[str, object]") -> None:
        is_installed = Path(sysconfig.get_path("platlib"), "cvxopt").is_dir()
        if not is_installed and not any(t.platform in WHEELS.get(t.abi, ()) for t in sys_tags()):
            sys.exit(ADVICE.format(*sys.version_info))
