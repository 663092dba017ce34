robust_fidelity:
  _target_: gnnxai.metrics.robust_fidelity.RobustFidelity
  sparsity: 0.7 # null takes the size that the method chose
  removed: 0.1
  kept: 0.9
  samples: 50
