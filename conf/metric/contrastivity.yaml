contrastivity:
  _target_: gnnxai.metrics.contrastivity.Contrastivity
  same_seeds: true
