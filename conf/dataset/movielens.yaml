# @package _global_
defaults:
  - override /model: typed
  - override /metric: [shd, fidelity]

dataset:
  name: movielens
  _target_: gnnxai.datasets.movielens.load
  url: https://files.grouplens.org/datasets/movielens/ml-latest-small.zip
  seed: 0
instances: test
limit: 20
seeds: [0, 1]
floor: 0.15
train: {epochs: 200}
tune: {limit: 4}
preset: {layers: 1}
