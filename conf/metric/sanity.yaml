sanity:
  _target_: gnnxai.metrics.sanity.Sanity
  seed: 0
  models: 3
  same_seeds: true
