stability:
  _target_: gnnxai.metrics.stability.Stability
  added: 1
  top: 10
