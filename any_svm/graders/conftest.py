from pathlib import Path

import pytest

from svmgrade.activation import activate


def pytest_configure(config: pytest.Config) -> None:
    activate(config, Path(__file__).parents[1])
