"""The papers' target models, as plain PyG modules."""

from gnnxai.models.appnp import APPNPNet
from gnnxai.models.gat import GAT
from gnnxai.models.gcn import GCN
from gnnxai.models.gin import GIN
from gnnxai.models.kgnn import KGNN

__all__ = ["GAT", "GCN", "GIN", "KGNN", "APPNPNet"]
