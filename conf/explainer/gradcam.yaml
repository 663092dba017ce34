name: gradcam
_target_: gnnxai.explainers.gradcam.GradCAM
