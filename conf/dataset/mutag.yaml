# @package _global_
dataset:
  name: mutag
  _target_: gnnxai.datasets.mutag.load
  url: https://www.chrsmrrs.com/graphkerneldatasets/Mutagenicity.zip
  seed: 0
floor: 0.78
train: {epochs: 150, batch_size: 128, restarts: 2, enough: 0.8}
