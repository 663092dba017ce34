own_size:
  _target_: gnnxai.metrics.own_size.OwnSize
  sparsity: 0.7
