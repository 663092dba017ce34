title: "Consistency, Table 3: SHD between seeds"
kind: table
base: metric=[shd,auroc] directed=true 'tune.like=["directed=auto"]'
rows:
  random: explainer=random
  prior: explainer=prior
  GNNExplainer: explainer=gnnexplainer
  GNNExplainer + Emb: explainer=gnnexplainer align=emb
  GNNExplainer + Anchor: explainer=gnnexplainer align=anchor
  PGExplainer: explainer=pgexplainer
  PGExplainer + Emb: explainer=pgexplainer align=emb
  PGExplainer + Anchor: explainer=pgexplainer align=anchor
  GNNExplainer + budget (ours): explainer=gnnexplainer sparsity=budget align=emb
  PGExplainer + budget (ours): explainer=pgexplainer sparsity=budget align=emb
columns:
  Tree-Grid: dataset=tree_grid
  Mutagenicity: dataset=mutag
measures:
  - {metric: shd, at: 1, label: Top 1 ↓, format: .2f, mean_only: true}
  - {metric: shd, at: 2, label: Top 2 ↓, format: .2f, mean_only: true}
  - {metric: shd, at: 3, label: Top 3 ↓, format: .2f, mean_only: true}
  - {metric: shd, at: 4, label: Top 4 ↓, format: .2f, mean_only: true}
  - {metric: shd, at: 5, label: Top 5 ↓, format: .2f, mean_only: true}
  - {metric: shd, at: 6, label: Top 6 ↓, format: .2f}
  - {metric: shd_across_targets, at: 6, label: Top 6 across targets ↓, format: .2f, mean_only: true}
rules:
  - targets: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
profiles:
  standard:
    - {columns: [Mutagenicity], set: limit=256 tune.limit=64}
    - {rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor], set: "tune.seeds=[100]"}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor, PGExplainer, PGExplainer + Emb, PGExplainer + Anchor, GNNExplainer + budget (ours), PGExplainer + budget (ours)], set: explainer.epochs=5}
published:
  GNNExplainer: {Tree-Grid: [0.86, 1.85, 2.48, 3.14, 3.77, 4.39], Mutagenicity: [1.12, 1.74, 2.65, 3.4, 4.05, 4.78]}
  GNNExplainer + Emb: {Tree-Grid: [0.77, 1.23, 1.28, 0.96, 1.81, 2.72], Mutagenicity: [1.05, 1.61, 2.33, 3.15, 3.77, 4.12]}
  GNNExplainer + Anchor: {Tree-Grid: [0.72, 1.06, 0.99, 0.53, 1.52, 2.21], Mutagenicity: [1.06, 1.59, 2.17, 3.06, 3.54, 3.95]}
  PGExplainer: {Tree-Grid: [0.74, 1.23, 0.76, 0.46, 0.78, 1.38], Mutagenicity: [0.91, 1.53, 2.1, 2.57, 3.05, 3.42]}
  PGExplainer + Emb: {Tree-Grid: [0.11, 0.15, 0.13, 0.11, 0.24, 0.19], Mutagenicity: [0.55, 0.96, 1.13, 1.31, 1.79, 2.04]}
  PGExplainer + Anchor: {Tree-Grid: [0.07, 0.12, 0.13, 0.16, 0.21, 0.13], Mutagenicity: [0.51, 0.9, 1.05, 1.27, 1.62, 1.86]}
claims:
  - text: Absolute-distance alignment lowers the top-6 SHD of GNNExplainer
    topic: Alignment makes seeds agree
    ceiling: 0
    measure: {metric: shd, at: 6}
    consistency: true
    tests:
      - {row: GNNExplainer + Emb, below: GNNExplainer}
  - text: Anchor alignment lowers the top-6 SHD of GNNExplainer
    topic: Alignment makes seeds agree
    ceiling: 0
    measure: {metric: shd, at: 6}
    consistency: true
    tests:
      - {row: GNNExplainer + Anchor, below: GNNExplainer}
  - text: Absolute-distance alignment lowers the top-6 SHD of PGExplainer
    topic: Alignment makes seeds agree
    ceiling: 0
    measure: {metric: shd, at: 6}
    consistency: true
    tests:
      - {row: PGExplainer + Emb, below: PGExplainer}
  - text: Anchor alignment lowers the top-6 SHD of PGExplainer
    topic: Alignment makes seeds agree
    ceiling: 0
    measure: {metric: shd, at: 6}
    consistency: true
    tests:
      - {row: PGExplainer + Anchor, below: PGExplainer}
caveats:
  - Each direction of an edge is scored and counted by itself, as in the authors' code. The settings are those tuned for Table 2.
  - The ± of an SHD is between pairs of seeds. Across targets compares runs that differ in both the target and the seed.
  - A deterministic or collapsed run agrees with itself for free, so it wins no verdict.
