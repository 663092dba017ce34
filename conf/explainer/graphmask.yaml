name: graphmask
_target_: gnnxai.explainers.from_pyg.FromPyG
algorithm:
  _target_: torch_geometric.explain.GraphMaskExplainer
  num_layers: ${oc.select:model.layers,3}
  epochs: 100 # for each layer
  log: false
node_mask_type: null
edge_mask_type: object
