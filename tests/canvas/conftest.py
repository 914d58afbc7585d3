import io
import logging
import sys

import pytest

from svmgrade.cli import main
from tests.batch.conftest import warm_pool  # noqa: F401
from tests.canvas.server import TOKEN, FakeCanvas


@pytest.fixture
def canvas():
    server = FakeCanvas()
    yield server
    server.close()
    assert set(server.storage_tokens) <= {None}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, caplog):
    """Runs a command and returns all that it said. No test may let the token out anywhere."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    caplog.set_level(logging.DEBUG)

    def command(*words, typed="", fails=False):
        monkeypatch.setattr(sys, "argv", ["svmgrade", *map(str, words)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as end:
            main()
        said = "".join(capsys.readouterr()) + str(end.value.code or "")
        assert bool(end.value.code) == fails, said
        assert TOKEN not in said
        return said

    yield command
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []
