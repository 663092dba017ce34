title: "Consistency, Figure 3: fidelity under deletion"
kind: curves
rows:
  GNNExplainer: explainer=gnnexplainer
  GNNExplainer + Emb: explainer=gnnexplainer align=emb
  GNNExplainer + Anchor: explainer=gnnexplainer align=anchor
  PGExplainer: explainer=pgexplainer
  PGExplainer + Emb: explainer=pgexplainer align=emb
  PGExplainer + Anchor: explainer=pgexplainer align=anchor
  random: explainer=random
  prior: explainer=prior
columns:
  Tree-Grid: dataset=tree_grid metric=[auroc,fidelity]
  Graph-SST5: dataset=graph_sst5 metric=[fidelity]
options:
  metric: fidelity_removal
  xlabel: top edges deleted
  ylabel: predictions kept (lower is better)
  panels:
    - [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor, random, prior]
    - [PGExplainer, PGExplainer + Emb, PGExplainer + Anchor, random, prior]
measures:
  - {metric: fidelity_removal, at: mean, label: Mean height of the curve ↓}
rules:
  - targets: 10
  - {columns: [Tree-Grid], targets: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]}
  - {rows: [prior], columns: [Graph-SST5], skip: words have no types}
profiles:
  standard:
    - {columns: [Graph-SST5], targets: 5, slow: true, set: limit=300 tune.limit=64}
    - {rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor], set: "tune.seeds=[100]"}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor, PGExplainer, PGExplainer + Emb, PGExplainer + Anchor], set: explainer.epochs=5}
    - {columns: [Graph-SST5], set: dataset.sentences=40}
claims:
  - text: With either alignment, deleting GNNExplainer's top edges changes predictions faster
    topic: Alignment raises deletion fidelity
    smallest: 0.03
    ceiling: 0
    measure: {metric: fidelity_removal, at: mean}
    tests:
      - {row: GNNExplainer + Emb, below: GNNExplainer}
      - {row: GNNExplainer + Anchor, below: GNNExplainer}
  - text: Anchors give GNNExplainer better deletion fidelity than absolute distance
    topic: Anchors beat absolute distance
    smallest: 0.03
    ceiling: 0
    measure: {metric: fidelity_removal, at: mean}
    tests:
      - {row: GNNExplainer + Anchor, below: GNNExplainer + Emb}
  - text: With either alignment, deleting PGExplainer's top edges changes predictions faster
    topic: Alignment raises deletion fidelity
    smallest: 0.03
    ceiling: 0
    measure: {metric: fidelity_removal, at: mean}
    tests:
      - {row: PGExplainer + Emb, below: PGExplainer}
      - {row: PGExplainer + Anchor, below: PGExplainer}
  - text: Anchors give PGExplainer better deletion fidelity than absolute distance
    topic: Anchors beat absolute distance
    smallest: 0.03
    ceiling: 0
    measure: {metric: fidelity_removal, at: mean}
    tests:
      - {row: PGExplainer + Anchor, below: PGExplainer + Emb}
caveats:
  - The paper's text lacks the plotted values, so the figure shows ours alone. Bands are one standard deviation over all runs.
  - Graph-SST5 has no ground truth, so it is tuned by fidelity, on validation sentences.
