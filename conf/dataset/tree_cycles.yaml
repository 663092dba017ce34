# @package _global_
dataset:
  name: tree_cycles
  _target_: gnnxai.datasets.tree_cycles.load
  seed: 0
floor: 0.95
train: {epochs: 1000, restarts: 3, enough: 0.97}
preset:
  gcn_norm: batch
