best_auroc:
  _target_: gnnxai.metrics.best_auroc.BestAuroc
