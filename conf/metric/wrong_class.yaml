wrong_class:
  _target_: gnnxai.metrics.wrong_class.WrongClass
  drop_isolated: true
