title: "Consistency, Table 2: edge AUROC"
kind: table
base: metric=[auroc,fidelity]
rows:
  random: explainer=random
  prior: explainer=prior
  GRAD: explainer=grad
  ATT: explainer=att
  Gem: explainer=gem
  RG-Explainer: explainer=rg_explainer
  GNNExplainer: explainer=gnnexplainer
  GNNExplainer + Emb: explainer=gnnexplainer align=emb
  GNNExplainer + Anchor: explainer=gnnexplainer align=anchor
  PGExplainer: explainer=pgexplainer
  PGExplainer + Emb: explainer=pgexplainer align=emb
  PGExplainer + Anchor: explainer=pgexplainer align=anchor
  GNNExplainer + budget (ours): explainer=gnnexplainer sparsity=budget align=emb
  PGExplainer + budget (ours): explainer=pgexplainer sparsity=budget align=emb
columns:
  BA-Shapes: dataset=ba_shapes
  Tree-Grid: dataset=tree_grid
  Infection: dataset=infection
  Mutagenicity: dataset=mutag
measures:
  - {metric: auroc, label: Edge AUROC ↑, scale: 100, format: .1f, miss: 3}
rules:
  - targets: 10
  - {columns: [Tree-Grid, Mutagenicity], targets: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]}
profiles:
  standard:
    # One tuning seed serves where seeds agree: on these two sets, and for GNNExplainer.
    - {columns: [BA-Shapes], set: "tune.seeds=[100]"}
    - {columns: [Infection], set: "limit=128 tune.limit=32 tune.seeds=[100]"}
    - {columns: [Mutagenicity], set: limit=256 tune.limit=64}
    - {rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor], set: "tune.seeds=[100]"}
    - rows: [ATT, Gem, RG-Explainer]
      targets: 5
      slow: true
      set: seeds=[0]
      note: one seed per target
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor, PGExplainer, PGExplainer + Emb, PGExplainer + Anchor, GNNExplainer + budget (ours), PGExplainer + budget (ours), Gem], set: explainer.epochs=5}
    - {rows: [ATT], set: explainer.steps=5}
    - {rows: [RG-Explainer], set: "explainer.updates=1 explainer.pretrain=[1,1]"}
published:
  GRAD: {BA-Shapes: 88.2, Tree-Grid: 61.2, Infection: 74.0, Mutagenicity: 78.3}
  ATT: {BA-Shapes: 81.5, Tree-Grid: 66.7, Mutagenicity: 76.5}
  Gem: {BA-Shapes: 97.1, Mutagenicity: 83.4}
  RG-Explainer: {BA-Shapes: 98.5, Tree-Grid: 92.7, Mutagenicity: 87.3}
  GNNExplainer: {BA-Shapes: 93.1, Tree-Grid: 86.2, Infection: 92.2, Mutagenicity: 74.9}
  GNNExplainer + Emb: {BA-Shapes: 95.3, Tree-Grid: 91.2, Infection: 93.0, Mutagenicity: 76.3}
  GNNExplainer + Anchor: {BA-Shapes: 97.1, Tree-Grid: 92.4, Infection: 93.1, Mutagenicity: 78.9}
  PGExplainer: {BA-Shapes: 96.9, Tree-Grid: 92.7, Infection: 89.6, Mutagenicity: 83.7}
  PGExplainer + Emb: {BA-Shapes: 97.2, Tree-Grid: 95.8, Infection: 90.5, Mutagenicity: 92.8}
  PGExplainer + Anchor: {BA-Shapes: 98.7, Tree-Grid: 94.7, Infection: 91.6, Mutagenicity: 94.5}
claims:
  - text: Absolute-distance alignment raises the AUROC of GNNExplainer
    topic: Alignment raises the AUROC
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: GNNExplainer + Emb, above: GNNExplainer}
  - text: Anchor alignment raises the AUROC of GNNExplainer
    topic: Alignment raises the AUROC
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: GNNExplainer + Anchor, above: GNNExplainer}
  - text: Anchors beat absolute distance for GNNExplainer
    topic: Anchors beat absolute distance
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: GNNExplainer + Anchor, above: GNNExplainer + Emb}
  - text: Absolute-distance alignment raises the AUROC of PGExplainer
    topic: Alignment raises the AUROC
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: PGExplainer + Emb, above: PGExplainer}
  - text: Anchor alignment raises the AUROC of PGExplainer
    topic: Alignment raises the AUROC
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: PGExplainer + Anchor, above: PGExplainer}
  - text: Anchors beat absolute distance for PGExplainer
    topic: Anchors beat absolute distance
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: PGExplainer + Anchor, above: PGExplainer + Emb}
  - text: PGExplainer with anchors beats GRAD, ATT, Gem and RG-Explainer
    topic: Aligned PGExplainer beats the baselines
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: PGExplainer + Anchor, above: [GRAD, ATT, Gem, RG-Explainer]}
  - text: (Our check) PGExplainer with anchors beats a rule that never sees the model
    topic: (Our checks) The papers' methods beat a blind rule
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: PGExplainer + Anchor, above: prior}
  - text: (Ours) The budget beats PGExplainer tuned on ground truth
    topic: (Ours) The budget beats tuning
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: PGExplainer + budget (ours), above: PGExplainer}
caveats:
  - The paper copied its GRAD, ATT, Gem and RG-Explainer values from other papers. Here all rows share targets, instances and averaging.
  - GRAD and the paper's GNNExplainer and PGExplainer rows are tuned by AUROC on a held-out fifth of the instances. The rows marked ours never read ground truth.
