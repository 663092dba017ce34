acc_auc:
  _target_: gnnxai.metrics.acc_auc.AccAuc
  drop_isolated: true
