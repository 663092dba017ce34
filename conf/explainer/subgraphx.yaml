name: subgraphx
_target_: gnnxai.explainers.subgraphx.SubgraphX
size: 5 # in nodes
rollouts: 20
samples: 100
expand: 14
hops: 3
exploration: 10.0
max_nodes: 150
level: edges # or nodes
