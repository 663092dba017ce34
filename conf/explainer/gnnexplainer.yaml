name: gnnexplainer
_target_: gnnxai.explainers.gnnexplainer.GNNExplainer
epochs: 100
lr: null # 0.01, or 0.05 under a budget
weight_decay: 0.0005
mask: ${oc.select:preset.mask,auto} # message or weight
loss: ce # or l1, l1+ce
loss_weight: 1.0
feature_mask: false
level: edges # or nodes, features, attributes
