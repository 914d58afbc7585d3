"""Switches grading on in a pytest run. A course's graders/conftest.py calls it.

The workers' parent is started first, so that it warms up while NumPy and Hypothesis are imported.
"""

import gc
import os
import sys
from pathlib import Path

import pytest

from svmgrade.course.config import load_course
from svmgrade.errors import CourseError
from svmgrade.support import ONE_THREAD
from svmgrade.worker.host.launch import Launcher

PLUGIN_NAME = "svmgrade-checks"


def activate(config: pytest.Config, folder: Path) -> None:
    if config.pluginmanager.has_plugin(PLUGIN_NAME) or config.option.help:
        return
    if not hasattr(config.option, "submission"):
        raise pytest.UsageError("svmgrade's pytest plugin is not installed. See the README.")
    try:
        course = load_course(folder)
        files = {Path(arg.partition("::")[0]).name for arg in config.args}
        named = [stage.name for stage in course.all_stages if f"test_{stage.name}.py" in files]
        course = course.select(config.option.only or named)
    except CourseError as error:
        raise pytest.UsageError(str(error)) from None
    launcher = Launcher(course.limits.memory_mb, confine=True, hidden=course.private_folders)
    config.add_cleanup(launcher.close)
    if not config.option.in_process:
        launcher.warm_up()
    os.environ.update(ONE_THREAD)
    # Stop pytest from rewriting asserts, as --assert=plain does in a judge. It would be slow,
    # because pytest would rewrite all of Hypothesis.
    sys.meta_path[:] = [finder for finder in sys.meta_path if not hasattr(finder, "mark_rewrite")]
    gc.disable()  # until the checks are collected, since imports make many objects but no garbage
    config.add_cleanup(gc.enable)
    from svmgrade.grading.pytest_run import LocalRun

    config.pluginmanager.register(LocalRun(config, course, launcher), PLUGIN_NAME)
