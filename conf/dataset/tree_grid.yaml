# @package _global_
dataset:
  name: tree_grid
  _target_: gnnxai.datasets.tree_grid.load
  seed: 0
  explained: attachments # of the grids' nodes; or first (511 to 799), or all
floor: 0.95
train: {epochs: 2000, restarts: 3, enough: 0.97}
preset:
  gcn_norm: batch # reaches full accuracy, where unit rows often stay near 0.92
  # The authors' reward weights, with fewer episodes and rollouts so that it fits a CPU.
  rg: {radius: 0.0, similarity: 1.0, updates: 30, episodes: 32, rollouts: 2}
