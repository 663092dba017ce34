# @package _global_
defaults:
  - override /model: appnp
  - override /metric: [acc_auc, time]

dataset:
  name: visual_genome
  _target_: gnnxai.datasets.visual_genome.load
  path: null # default: downloads/visual_genome under GNNXAI_HOME
  seed: 0
  # An image has a class if one of its objects has one of these names. The paper's lists are not
  # public, so these are ours.
  keywords:
    stadium: [stadium, bleachers, arena]
    street: [street, crosswalk, intersection]
    farm: [farm, barn, pasture, tractor]
    surfing: [surfing, surfer, surfboard]
    forest: [forest, woods, jungle]
instances: test
train: {epochs: 40, lr: 0.003}
