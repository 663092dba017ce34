name: pgexplainer
_target_: gnnxai.explainers.pgexplainer.PGExplainer
epochs: 30
lr: 0.003
weight_decay: 0.0005
mask: ${oc.select:preset.mask,auto} # message or weight
loss: ce # or l1, l1+ce
loss_weight: 1.0
hidden: 64
batch_size: null # a sixteenth of the instances, at most 64
temperature: null # [5, 2], or [20, 10] for a weight mask under a budget
distance: null # read the hops from a node task's centre; null is true under a budget
peers: null # also fit on so many like nodes; null is 256 for a weight mask under a budget
