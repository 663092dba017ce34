"""What keeps a learned mask small."""

from gnnxai.sparsity.base import Sparsity
from gnnxai.sparsity.budget import Budget
from gnnxai.sparsity.penalty import Penalty

__all__ = ["Budget", "Penalty", "Sparsity"]
