name: kgnn
_target_: gnnxai.models.kgnn.KGNN
hidden: 32
layers: 3
