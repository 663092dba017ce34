# @package _global_
defaults:
  - override /model: molecular
  - override /metric: [shd, fidelity]

dataset:
  name: smiles
  _target_: gnnxai.datasets.smiles.load
  path: ???
  smiles_column: null # this and the next two are found from the header by default
  name_column: null
  label_column: null # one, a list, all, or [] for none
  task: null # classification or regression; null takes labels with a fraction as values
  split: random # or scaffold, or a column that says train, val or test
  features: rich # or basic, without rings, hybridisation and stereochemistry
  decimal: null # point or comma, for numbers such as 1,234
  sheet: null # of a workbook
  seed: 0
instances: test
train: {lr: 0.003, epochs: 60}
tune: {trials: 12}
