# @package _global_
sparsity:
  name: budget
  _target_: gnnxai.sparsity.budget.Budget
  low: 0.05
  high: 0.7
  removal: true
preset: {mask: null, align_weight: 1.0} # one setting everywhere, so nothing is tuned
tune:
  by: fidelity # what you do set to auto is tuned without ground truth
