name: link_gcn
_target_: gnnxai.models.pairs.LinkGCN
hidden: 32
layers: 2
