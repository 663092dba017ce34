name: causal_screening
_target_: gnnxai.explainers.causal_screening.CausalScreening
k: null # stop after this many
drop_isolated: true
screen: edges # or nodes, features
candidates: null # try only this many a step, which is approximate
threshold: 0.01
max_edges: 500
reuse: true
level: edges # or nodes, features, attributes
