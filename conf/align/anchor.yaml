name: anchor
_target_: gnnxai.align.anchor.Anchor
weight: auto
scope: readout # or nodes
normalize: true
groups: 20
