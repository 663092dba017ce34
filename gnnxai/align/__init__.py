"""Embedding alignment: auxiliary losses for GNNExplainer and PGExplainer."""

from gnnxai.align.anchor import Anchor
from gnnxai.align.embedding import Embedding

__all__ = ["Anchor", "Embedding"]
