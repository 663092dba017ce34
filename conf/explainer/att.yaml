name: att
_target_: gnnxai.explainers.att.Attention
steps: 500
lr: 0.01
hidden: 8
heads: 2
layers: 3
batch_size: 64
