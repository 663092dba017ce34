name: pgexplainer
_target_: gnnxai.explainers.pgexplainer.PGExplainer
epochs: 30
lr: 0.003
weight_decay: 0.0005
mask: auto # message or weight
loss: ce # or l1
loss_weight: 1.0
hidden: 64
batch_size: null # a sixteenth of the instances, at most 64
temperature: [5.0, 2.0]
