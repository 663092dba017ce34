name: pgexplainer
_target_: gnnxai.explainers.pgexplainer.PGExplainer
epochs: 30
lr: 0.003
weight_decay: 0.0005
mask: ${oc.select:preset.mask,auto} # message or weight
loss: ce # or l1
loss_weight: 1.0
hidden: 64
batch_size: null # a sixteenth of the instances, at most 64
temperature: null # [5, 2], or [1, 0.4] for a weight mask under a budget
