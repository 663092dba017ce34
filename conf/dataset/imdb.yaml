# @package _global_
defaults:
  - override /model: typed
  - override /metric: [shd, fidelity]

dataset:
  name: imdb
  _target_: gnnxai.datasets.imdb.load
  url: https://www.dropbox.com/s/g0btk9ctr1es39x/IMDB_processed.zip?dl=1
  seed: 0
instances: test
limit: 100
floor: 0.55
train: {epochs: 40, weight_decay: 0.001}
tune: {limit: 16}
