"""Measures of an explanation. Those that change a graph really delete its edges."""

from gnnxai.core.metric import Quantity, Values
from gnnxai.metrics.acc_auc import AccAuc
from gnnxai.metrics.auroc import Auroc
from gnnxai.metrics.best_auroc import BestAuroc
from gnnxai.metrics.contrastivity import Contrastivity
from gnnxai.metrics.correlation import Correlation
from gnnxai.metrics.deletion_auc import DeletionAuc
from gnnxai.metrics.fidelity import Fidelity
from gnnxai.metrics.fidelity_at import FidelityAt
from gnnxai.metrics.motif_gap import MotifGap
from gnnxai.metrics.own_size import OwnSize
from gnnxai.metrics.robust_fidelity import RobustFidelity
from gnnxai.metrics.sanity import Sanity
from gnnxai.metrics.shd import Shd
from gnnxai.metrics.stability import Stability
from gnnxai.metrics.time import Time
from gnnxai.metrics.validity import Validity
from gnnxai.metrics.wrong_class import WrongClass

__all__ = [
    "AccAuc",
    "Auroc",
    "BestAuroc",
    "Contrastivity",
    "Correlation",
    "DeletionAuc",
    "Fidelity",
    "FidelityAt",
    "MotifGap",
    "OwnSize",
    "Quantity",
    "RobustFidelity",
    "Sanity",
    "Shd",
    "Stability",
    "Time",
    "Validity",
    "Values",
    "WrongClass",
]
