name: molecular
_target_: gnnxai.models.molecular.Molecular
hidden: 64
layers: 3
