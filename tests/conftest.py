import logging
import os
import sys
from pathlib import Path

import pytest
import torch

from gnnxai.__main__ import load

cli = load()
os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false", MPLBACKEND="Agg")
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test has a cache of its own."""
    monkeypatch.setenv("GNNXAI_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared():
    """The folder around the mirror, with `expected/` and `visual_genome/`."""
    mirror = os.environ.get("GNNXAI_MIRROR")
    if not mirror:
        pytest.skip("needs real data: set GNNXAI_MIRROR")
    return Path(mirror).resolve().parent


@pytest.fixture
def two_threads():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


@pytest.fixture
def gnnxai_command(tmp_path, monkeypatch, capsys):
    """Runs the command in this process: its exit code and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    root = logging.getLogger()
    monkeypatch.setattr(root, "handlers", list(root.handlers))

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["gnnxai", *arguments])
        try:
            cli.main()
            code = 0
        except SystemExit as stop:
            code = stop.code
        return code, "".join(capsys.readouterr())

    return command
