# @package _global_
defaults:
  - override /model: gcn
  - override /metric: [shd, fidelity]

dataset:
  name: graph_sst5
  _target_: gnnxai.datasets.graph_sst5.load
  url: https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip
  encoder: google-bert/bert-base-uncased
  sentences: null # build only the first so many of each split
instances: test
floor: 0.45
train: {epochs: 12, lr: 0.001, weight_decay: 0.0005}
