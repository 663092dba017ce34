motif_gap:
  _target_: gnnxai.metrics.motif_gap.MotifGap
