name: recommended
_target_: gnnxai.explainers.recommended.Recommended
level: edges # or nodes
