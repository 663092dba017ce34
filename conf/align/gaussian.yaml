name: gaussian
_target_: gnnxai.align.mixture.GaussianMixture
weight: ${oc.select:preset.align_weight,auto}
scope: readout # or nodes
groups: 20
