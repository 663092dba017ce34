# @package _global_
defaults:
  - override /model: gcn
  - override /metric: [shd, fidelity]

dataset:
  name: tu
  _target_: gnnxai.datasets.tu.load
  path: ???
  task: null # regression predicts the graphs' attributes, or else their labels' values
  max_bytes: 2147483648 # a zip that unpacks to more is refused
  seed: 0
instances: test
