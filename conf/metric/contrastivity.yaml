contrastivity:
  _target_: gnnxai.metrics.contrastivity.Contrastivity
