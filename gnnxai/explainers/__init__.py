"""Explanation methods. Each takes keyword settings, and can be built with none."""

from gnnxai.explainers.att import Attention
from gnnxai.explainers.block_screening import BlockScreening
from gnnxai.explainers.causal_screening import CausalScreening
from gnnxai.explainers.cluster_screening import ClusterScreening
from gnnxai.explainers.counterfactual import Counterfactual
from gnnxai.explainers.cxplain import CXPlain
from gnnxai.explainers.deeplift import DeepLIFT
from gnnxai.explainers.from_pyg import FromPyG
from gnnxai.explainers.gem import Gem
from gnnxai.explainers.gnnexplainer import GNNExplainer
from gnnxai.explainers.grad import Grad
from gnnxai.explainers.gradcam import GradCAM
from gnnxai.explainers.ig import IntegratedGradients
from gnnxai.explainers.occlusion import Occlusion
from gnnxai.explainers.pgexplainer import PGExplainer
from gnnxai.explainers.prior import Prior
from gnnxai.explainers.random import Random
from gnnxai.explainers.recommended import Recommended
from gnnxai.explainers.rg_explainer import RGExplainer
from gnnxai.explainers.sa import Saliency
from gnnxai.explainers.shapley import Shapley
from gnnxai.explainers.subgraphx import SubgraphX

__all__ = [
    "Attention",
    "BlockScreening",
    "CXPlain",
    "CausalScreening",
    "ClusterScreening",
    "Counterfactual",
    "DeepLIFT",
    "FromPyG",
    "GNNExplainer",
    "Gem",
    "Grad",
    "GradCAM",
    "IntegratedGradients",
    "Occlusion",
    "PGExplainer",
    "Prior",
    "RGExplainer",
    "Random",
    "Recommended",
    "Saliency",
    "Shapley",
    "SubgraphX",
]
