name: cxplain
_target_: gnnxai.explainers.cxplain.CXPlain
epochs: 100
lr: 0.01
hidden: 32
batch_size: 64
