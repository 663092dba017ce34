fidelity_at:
  _target_: gnnxai.metrics.fidelity_at.FidelityAt
  sparsity: 0.7 # null takes the size that the method chose
