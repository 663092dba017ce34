# @package _global_
defaults:
  - override /model: link_gcn
  - override /metric: [shd, fidelity]

dataset:
  name: cora_links
  _target_: gnnxai.datasets.cora.load_links
  url: https://linqs-data.soe.ucsc.edu/public/lbc/cora.tgz
  seed: 0
instances: test
limit: 100
floor: 0.7
train: {weight_decay: 0.0005}
tune: {limit: 16}
