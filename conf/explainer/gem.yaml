name: gem
_target_: gnnxai.explainers.gem.Gem
# null takes the authors' value for node or graph tasks
size: null
epochs: null
lr: null
batch_size: null
