# @package _global_
defaults:
  - override /model: gin
  - override /metric: [shd, fidelity]

dataset:
  name: smiles
  _target_: gnnxai.datasets.smiles.load
  path: ???
  smiles_column: null # found from the header by default
  label_column: null
  seed: 0
instances: test
train: {lr: 0.003}
