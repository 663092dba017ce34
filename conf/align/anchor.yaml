name: anchor
_target_: gnnxai.align.anchor.Anchor
weight: ${oc.select:preset.align_weight,auto}
scope: readout # or nodes
normalize: true
groups: 20
