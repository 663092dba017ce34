shd:
  _target_: gnnxai.metrics.shd.Shd
  top: 6
  directed: false # true counts the two directions of a tied edge apart
