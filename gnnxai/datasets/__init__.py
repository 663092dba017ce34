"""Data sets and file readers."""

from gnnxai.datasets.base import Dataset
from gnnxai.datasets.smiles import read_smiles
from gnnxai.datasets.tu import read_tu

__all__ = ["Dataset", "read_smiles", "read_tu"]
