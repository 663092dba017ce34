# @package _global_
dataset:
  name: ba_community
  _target_: gnnxai.datasets.ba_community.load
  seed: 0
floor: 0.7
train: {epochs: 1000, weight_decay: 0.005}
