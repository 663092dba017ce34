"""Compiled code on disk, and other processors."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
import torch

from gnnxai.core.ops import compiling, kernels


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "numba"))
    return tmp_path / "numba"


def sums(width):
    """Whether a kernel that this process has not seen is right, and whether it came from disk."""
    product, out = kernels.for_width.__wrapped__(width).product, np.zeros((4, width), np.float32)
    product(out, np.array([1]), np.array([0]), np.ones(1, np.float32), np.ones_like(out))
    return bool((out[1] == 1).all() and out.sum() == width), bool(product.stats.cache_hits)


def test_a_damaged_or_misplaced_file_is_compiled_again(folder, capsys):
    compiling._announce.cache_clear()
    assert [sums(20), sums(20)] == [(True, False), (True, True)]
    assert "compiling" in capsys.readouterr().err
    (narrow,) = folder.rglob("*.nbc")
    assert sums(32) == (True, False)
    (wide,) = set(folder.rglob("*.nbc")) - {narrow}
    good = wide.read_bytes()
    flipped = good[:2000] + bytes([good[2000] ^ 1]) + good[2001:]
    for content in (narrow.read_bytes(), flipped, good[:-9], b""):  # the first is what a race left
        wide.write_bytes(content)
        assert [sums(32), sums(32)] == [(True, False), (True, True)]


def test_a_cache_that_cannot_be_written_only_costs_time(folder, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert [sums(20), sums(20)] == [(True, False)] * 2


def test_an_edit_to_a_called_function_is_seen(folder, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    head = "from gnnxai.core.ops.compiling import jit, part\n"
    (tmp_path / "outer.py").write_text(f"{head}from inner import f\n@jit\ndef g(): return f()")
    for number in (1, 2):
        (tmp_path / "inner.py").write_text(f"{head}@part\ndef f(): return {number}")
        compiling._source.cache_clear()
        assert importlib.import_module("outer").g() == number
        del sys.modules["outer"], sys.modules["inner"]


SCORES = """
import sys, torch, gnnxai
from test_fused import Stack, graphs
targets = [gnnxai.Target(Stack(seed, True), "graph") for seed in range(4)]
results = [gnnxai.explain(t, graphs(), gnnxai.explainers.IntegratedGradients()) for t in targets]
assert {result.backend for result in results} == {"fused"}
scores = torch.cat([result.scores for result in results])
"""


@pytest.mark.skipif("x86" not in os.uname().machine, reason="needs an x86 processor")
def test_a_processor_without_avx_gives_the_same_answers(tmp_path):
    here = {}
    exec(SCORES, here)
    assert here["scores"].std() > 1e-3
    old = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": "+sse2"}
    code = f"{SCORES}\ntorch.save(scores, sys.argv[1])"
    command = [sys.executable, "-c", code, tmp_path / "scores.pt"]
    subprocess.run(command, env=os.environ | old, cwd=Path(__file__).parent, check=True)
    there = torch.load(tmp_path / "scores.pt", weights_only=True)
    torch.testing.assert_close(there, here["scores"], atol=1e-6, rtol=1e-3)
