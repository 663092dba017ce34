# @package _global_
dataset:
  name: ba_shapes
  _target_: gnnxai.datasets.ba_shapes.load
  seed: 0
floor: 0.97
train: {epochs: 2000, restarts: 3, enough: 0.98}
preset:
  # The authors' reward weights, with fewer episodes and rollouts so that it fits a CPU.
  rg: {radius: 0.1, similarity: 1.0, updates: 50, episodes: 32, rollouts: 2}
