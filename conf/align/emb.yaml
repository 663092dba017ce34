name: emb
_target_: gnnxai.align.embedding.Embedding
weight: ${oc.select:preset.align_weight,auto}
scope: readout # or nodes
normalize: true
gradient_weighted: false
