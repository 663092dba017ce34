# @package _global_
defaults:
  - override /metric: [auroc, best_auroc, shd, fidelity]

dataset:
  name: logic10
  _target_: gnnxai.datasets.attribution.load
  rule: logic10
  url: https://raw.githubusercontent.com/google-research/graph-attribution/03e7495379df26a21395b25c6a14d92dc27fc3b0/data
  seed: 0
floor: 0.95
train: {epochs: 20, batch_size: 128}
