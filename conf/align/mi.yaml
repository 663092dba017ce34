name: mi
_target_: gnnxai.align.information.MutualInformation
weight: ${oc.select:preset.align_weight,auto}
scope: readout # or nodes
normalize: true
steps: 500
