# @package _global_
dataset:
  name: mixmotif
  _target_: gnnxai.datasets.mixmotif.load
  gamma: 0.0
  seed: 0
floor: 0.97
train: {epochs: 50, restarts: 3, enough: 0.98}
preset:
  gcn_norm: batch # with unit rows the GCN stays at chance here
