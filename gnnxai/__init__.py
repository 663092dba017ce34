"""Explain graph neural networks, and test how far the explanations can be trusted."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gnnxai import align, datasets, explainers, metrics, sparsity
    from gnnxai.api import choose_size, evaluate, explain
    from gnnxai.core.explainer import Explainer
    from gnnxai.core.explanation import Explanation
    from gnnxai.core.metric import Metric
    from gnnxai.core.model.target import Target
    from gnnxai.core.scores import Scores
    from gnnxai.core.system.errors import GnnxaiError
    from gnnxai.runner.run import load_run
else:
    # Each name is imported on first use, so that the command starts before torch is loaded.
    _HOMES = {
        "Explainer": "core.explainer",
        "Explanation": "core.explanation",
        "GnnxaiError": "core.system.errors",
        "Metric": "core.metric",
        "Scores": "core.scores",
        "Target": "core.model.target",
        "choose_size": "api",
        "evaluate": "api",
        "explain": "api",
        "load_run": "runner.run",
    }

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return getattr(import_module(f"gnnxai.{_HOMES[name]}"), name)
        if name in (*__all__, "api", "core"):
            return import_module(f"gnnxai.{name}")
        raise AttributeError(f"module 'gnnxai' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__version__ = "0.1.0"
__all__ = [
    "Explainer",
    "Explanation",
    "GnnxaiError",
    "Metric",
    "Scores",
    "Target",
    "align",
    "choose_size",
    "datasets",
    "evaluate",
    "explain",
    "explainers",
    "load_run",
    "metrics",
    "sparsity",
]
