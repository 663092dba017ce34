name: sa
_target_: gnnxai.explainers.sa.Saliency
edge_input: auto # features if the model reads them, else weights
level: edges # or nodes, features, attributes
