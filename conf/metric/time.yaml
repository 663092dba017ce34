time:
  _target_: gnnxai.metrics.time.Time
