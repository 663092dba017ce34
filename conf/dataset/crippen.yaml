# @package _global_
defaults:
  - override /metric: [shd, fidelity] # add correlation, with explainer.level=nodes

dataset:
  name: crippen
  _target_: gnnxai.datasets.attribution.load
  rule: crippen
  url: https://raw.githubusercontent.com/google-research/graph-attribution/03e7495379df26a21395b25c6a14d92dc27fc3b0/data
  seed: 0
floor: 0.7
train: {epochs: 60}
