sanity:
  _target_: gnnxai.metrics.sanity.Sanity
  seed: 0
