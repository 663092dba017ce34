name: deeplift
_target_: gnnxai.explainers.deeplift.DeepLIFT
level: edges # or nodes, features, attributes
