name: gcn
_target_: gnnxai.models.gcn.GCN
hidden: 20
layers: 3
norm: ${oc.select:preset.gcn_norm,l2} # l2, batch or none
