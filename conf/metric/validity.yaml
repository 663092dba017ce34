validity:
  _target_: gnnxai.metrics.validity.Validity
  top: 32
