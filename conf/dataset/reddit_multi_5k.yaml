# @package _global_
defaults:
  - override /model: kgnn
  - override /metric: [acc_auc, time]

dataset:
  name: reddit_multi_5k
  _target_: gnnxai.datasets.reddit_multi_5k.load
  url: https://www.chrsmrrs.com/graphkerneldatasets/REDDIT-MULTI-5K.zip
  seed: 0
  labels: subreddit # or size, a control: see docs/data.md
instances: test
seeds: [0]
floor: 0.5
train: {epochs: 40, lr: 0.003, batch_size: 32}
tune: {limit: 16}
