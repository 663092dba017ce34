"""Explain graph neural networks, and test how far the explanations can be trusted."""

from gnnxai import align, datasets, explainers, metrics, sparsity
from gnnxai.api import evaluate, explain
from gnnxai.core.explainer import Explainer
from gnnxai.core.explanation import Explanation
from gnnxai.core.metric import Metric
from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import GnnxaiError

__version__ = "0.1.0"
__all__ = [
    "Explainer",
    "Explanation",
    "GnnxaiError",
    "Metric",
    "Target",
    "align",
    "datasets",
    "evaluate",
    "explain",
    "explainers",
    "metrics",
    "sparsity",
]
