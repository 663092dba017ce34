# @package _global_
dataset:
  name: ba_2motifs
  _target_: gnnxai.datasets.ba_2motifs.load
  seed: 0
floor: 0.97
train: {epochs: 50, restarts: 3, enough: 0.98}
preset:
  gcn_norm: batch
