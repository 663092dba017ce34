name: block_screening
_target_: gnnxai.explainers.block_screening.BlockScreening
blocks: 10
necessity: 1.0
until: 0.1
drop_isolated: true
