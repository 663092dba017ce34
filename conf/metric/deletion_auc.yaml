deletion_auc:
  _target_: gnnxai.metrics.deletion_auc.DeletionAuc
  drop_isolated: true
