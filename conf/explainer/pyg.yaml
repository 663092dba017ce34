name: pyg
_target_: gnnxai.explainers.from_pyg.FromPyG
algorithm:
  _target_: torch_geometric.explain.GNNExplainer
  epochs: 100
node_mask_type: null
edge_mask_type: object
