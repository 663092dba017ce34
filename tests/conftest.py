import os
from pathlib import Path

import pytest
import torch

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
