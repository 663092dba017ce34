name: random
_target_: gnnxai.explainers.random.Random
