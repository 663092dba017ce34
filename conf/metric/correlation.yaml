correlation:
  _target_: gnnxai.metrics.correlation.Correlation
