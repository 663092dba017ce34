fidelity:
  _target_: gnnxai.metrics.fidelity.Fidelity
  top: 19
