name: deeplift
_target_: gnnxai.explainers.deeplift.DeepLIFT
