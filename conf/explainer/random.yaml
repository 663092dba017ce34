name: random
_target_: gnnxai.explainers.random.Random
level: edges # or nodes, features, attributes
