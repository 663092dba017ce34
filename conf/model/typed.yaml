name: typed
_target_: gnnxai.models.typed.TypedNet
hidden: 32
layers: ${oc.select:preset.layers,2}
