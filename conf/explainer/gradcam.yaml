name: gradcam
_target_: gnnxai.explainers.gradcam.GradCAM
level: edges # or nodes
