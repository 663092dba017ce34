name: penalty
_target_: gnnxai.sparsity.penalty.Penalty
size: auto
entropy: 1.0
