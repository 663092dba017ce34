name: prior
_target_: gnnxai.explainers.prior.Prior
