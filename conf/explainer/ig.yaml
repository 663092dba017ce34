name: ig
_target_: gnnxai.explainers.ig.IntegratedGradients
steps: 20
edge_input: auto # features if the model reads them, else weights
mask: message
level: edges # or nodes, features, attributes
