name: grad
_target_: gnnxai.explainers.grad.Grad
mask: auto # message or weight
