"""Measures of an explanation. Those that change a graph really delete its edges."""

from gnnxai.core.metric import Quantity, Values
from gnnxai.metrics.acc_auc import AccAuc
from gnnxai.metrics.auroc import Auroc
from gnnxai.metrics.contrastivity import Contrastivity
from gnnxai.metrics.deletion_auc import DeletionAuc
from gnnxai.metrics.fidelity import Fidelity
from gnnxai.metrics.motif_gap import MotifGap
from gnnxai.metrics.sanity import Sanity
from gnnxai.metrics.shd import Shd
from gnnxai.metrics.time import Time
from gnnxai.metrics.wrong_class import WrongClass

__all__ = [
    "AccAuc",
    "Auroc",
    "Contrastivity",
    "DeletionAuc",
    "Fidelity",
    "MotifGap",
    "Quantity",
    "Sanity",
    "Shd",
    "Time",
    "Values",
    "WrongClass",
]
