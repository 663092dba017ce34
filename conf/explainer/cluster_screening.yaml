name: cluster_screening
_target_: gnnxai.explainers.cluster_screening.ClusterScreening
clusters: 10
steps: 150
lr: 0.1
normalize_link: false
drop_isolated: true
rank: order # or equation6, as printed
