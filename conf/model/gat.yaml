name: gat
_target_: gnnxai.models.gat.GAT
hidden: 32
layers: 3
heads: 4
