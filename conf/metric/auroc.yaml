auroc:
  _target_: gnnxai.metrics.auroc.Auroc
