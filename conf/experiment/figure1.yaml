title: "Consistency, Figure 1: one sentence under two seeds"
kind: drawings
base: metric=[fidelity]
rows:
  GNNExplainer: explainer=gnnexplainer
  GNNExplainer + Anchor: explainer=gnnexplainer align=anchor
columns:
  Graph-SST5: dataset=graph_sst5
options: {nodes: 16, seeds: 2, top: 4, across: 1}
profiles:
  standard:
    - set: limit=300 tune.limit=64 tune.seeds=[100]
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [GNNExplainer, GNNExplainer + Anchor], set: explainer.epochs=5}
    - {columns: [Graph-SST5], set: dataset.sentences=40}
caveats:
  - The sentence is the first of 16 words, or the nearest to that, among the reported ones. It is not chosen by its scores.
