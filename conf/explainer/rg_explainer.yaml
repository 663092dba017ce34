name: rg_explainer
_target_: gnnxai.explainers.rg_explainer.RGExplainer
size: 0.01
radius: ${oc.select:preset.rg.radius,0.01}
similarity: ${oc.select:preset.rg.similarity,0.01}
updates: ${oc.select:preset.rg.updates,10}
episodes: ${oc.select:preset.rg.episodes,128}
rollouts: ${oc.select:preset.rg.rollouts,5}
lr: 0.01
pretrain: [10, 25]
pretrain_instances: 256
