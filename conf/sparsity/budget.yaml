# @package _global_
sparsity:
  name: budget
  _target_: gnnxai.sparsity.budget.Budget
  low: 0.05
  high: 0.7
tune:
  by: fidelity # a budget run never reads ground truth
