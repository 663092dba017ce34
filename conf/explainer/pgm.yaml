name: pgm
_target_: gnnxai.explainers.from_pyg.FromPyG
algorithm:
  _target_: torch_geometric.contrib.explain.PGMExplainer
  num_samples: 100
  perturbation_mode: randint # or mean, zero, max
  max_subgraph_size: 5 # the nodes that a graph's second round tests
node_mask_type: object
edge_mask_type: null
level: nodes # or edges, each of which scores the mean of its ends
