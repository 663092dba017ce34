title: "Beyond the papers: the budget's fidelity and sanity check"
kind: table
base: metric=[auroc,fidelity]
rows:
  random: explainer=random
  prior: explainer=prior
  GNNExplainer: explainer=gnnexplainer
  PGExplainer: explainer=pgexplainer
  GNNExplainer + budget (ours): explainer=gnnexplainer sparsity=budget align=emb
  PGExplainer + budget (ours): explainer=pgexplainer sparsity=budget align=emb
  GNNExplainer + budget without alignment: explainer=gnnexplainer sparsity=budget
  PGExplainer + budget without alignment: explainer=pgexplainer sparsity=budget
columns:
  BA-Shapes: dataset=ba_shapes
  Tree-Grid: dataset=tree_grid
  Infection: dataset=infection
  Mutagenicity: dataset=mutag
measures:
  - {metric: auroc, label: AUROC ↑, scale: 100, format: .1f}
  - {metric: auroc, label: Worst run ↑, scale: 100, format: .1f, worst: true}
  - {metric: fidelity, label: Fidelity ↑}
  - {metric: sanity, label: Rank correlation with untrained models ↓}
  - {metric: sanity_auroc, label: AUROC on untrained models, scale: 100, format: .1f, marked: false}
rules:
  - targets: 10
  - {columns: [Tree-Grid, Mutagenicity], targets: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]}
  - rows: [prior, GNNExplainer + budget (ours), PGExplainer + budget (ours)]
    set: metric=[auroc,fidelity,sanity]
profiles:
  standard:
    # One tuning seed serves where seeds agree: on these two sets, and for GNNExplainer.
    - {columns: [BA-Shapes], set: "tune.seeds=[100]"}
    - {columns: [Infection], set: "limit=128 tune.limit=32 tune.seeds=[100]"}
    - {columns: [Mutagenicity], set: limit=256 tune.limit=64}
    - {rows: [GNNExplainer], set: "tune.seeds=[100]"}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [GNNExplainer, PGExplainer, GNNExplainer + budget (ours), PGExplainer + budget (ours), GNNExplainer + budget without alignment, PGExplainer + budget without alignment], set: explainer.epochs=5}
claims:
  - text: (Ours) The budget gives PGExplainer better fidelity than the tuned penalty
    topic: (Ours) The budget beats tuning
    smallest: 0.03
    ceiling: 1
    measure: {metric: fidelity}
    tests:
      - {row: PGExplainer + budget (ours), above: PGExplainer}
  - text: (Ours) The budget gives GNNExplainer better fidelity than the tuned penalty
    topic: (Ours) The budget beats tuning
    smallest: 0.03
    ceiling: 1
    measure: {metric: fidelity}
    tests:
      - {row: GNNExplainer + budget (ours), above: GNNExplainer}
  - text: (Ours) Budgeted PGExplainer's scores depend on the model's weights (rank correlation below 0.9)
    topic: (Ours) The budget passes the sanity check
    smallest: 0.03
    measure: {metric: sanity}
    tests:
      - {row: PGExplainer + budget (ours), below: 0.9}
caveats:
  - Fidelity is the predicted class's probability with only the top k edges, less that without them, averaged over k from 1 to 19.
