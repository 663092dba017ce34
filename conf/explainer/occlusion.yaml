name: occlusion
_target_: gnnxai.explainers.occlusion.Occlusion
max_items: 20000
level: edges # or nodes, features, attributes
