name: counterfactual
_target_: gnnxai.explainers.counterfactual.Counterfactual
pairs_up_to: 100 # edges
max_size: 32
change: null # for a regression, how far its output must move
