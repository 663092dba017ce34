"""Embedding alignment: auxiliary losses for GNNExplainer and PGExplainer."""

from gnnxai.align.anchor import Anchor
from gnnxai.align.embedding import Embedding
from gnnxai.align.information import MutualInformation
from gnnxai.align.mixture import GaussianMixture

__all__ = ["Anchor", "Embedding", "GaussianMixture", "MutualInformation"]
