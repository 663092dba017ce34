name: appnp
_target_: gnnxai.models.appnp.APPNPNet
hidden: 32
layers: 2
alpha: 0.8
