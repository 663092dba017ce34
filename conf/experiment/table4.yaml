title: "Consistency, Table 4: a biased model on MixMotif"
kind: table
base: dataset=mixmotif metric=[auroc,motif_gap] 'test_on=["dataset.gamma=0.0","dataset.gamma=0.7"]' 'tune.like=["dataset.gamma=0.0"]'
rows:
  random: explainer=random
  PGExplainer: explainer=pgexplainer
  PGExplainer + Emb: explainer=pgexplainer align=emb
  PGExplainer + Anchor: explainer=pgexplainer align=anchor
columns:
  Trained on γ = 0: dataset.gamma=0.0
  Trained on γ = 0.7: dataset.gamma=0.7
measures:
  - {metric: accuracy, at: dataset.gamma=0.0, label: Accuracy on γ = 0}
  - {metric: accuracy, at: dataset.gamma=0.7, label: Accuracy on γ = 0.7}
  - {metric: auroc, label: AUROC on the motif}
  - {metric: motif_gap, label: Deletion beyond the motif's ↑}
rules:
  - targets: [0, 1, 2]
profiles:
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [PGExplainer, PGExplainer + Emb, PGExplainer + Anchor], set: explainer.epochs=5}
published:
  PGExplainer: {Trained on γ = 0: [0.982, 0.978, 0.711], Trained on γ = 0.7: [0.765, 0.994, 0.748]}
  PGExplainer + Emb: {Trained on γ = 0: [null, null, 0.795], Trained on γ = 0.7: [null, null, 0.266]}
  PGExplainer + Anchor: {Trained on γ = 0: [null, null, 0.795], Trained on γ = 0.7: [null, null, 0.266]}
claims:
  - text: Training on γ = 0.7 biases the model, so that it does worse on unbiased graphs
    measure: {metric: accuracy, at: dataset.gamma=0.0}
    columns: [Trained on γ = 0.7]
    tests:
      - {row: random, below: random, other_column: Trained on γ = 0}
  - text: PGExplainer + Emb beats PGExplainer on the clean model
    measure: {metric: auroc}
    columns: [Trained on γ = 0]
    tests:
      - {row: PGExplainer + Emb, above: PGExplainer}
  - text: PGExplainer + Anchor beats PGExplainer on the clean model
    measure: {metric: auroc}
    columns: [Trained on γ = 0]
    tests:
      - {row: PGExplainer + Anchor, above: PGExplainer}
  - text: PGExplainer + Emb exposes the biased model
    measure: {metric: auroc}
    columns: [Trained on γ = 0.7]
    tests:
      - {row: PGExplainer + Emb, column: Trained on γ = 0, above: random}
      - {row: PGExplainer + Emb, below: PGExplainer + Emb, other_column: Trained on γ = 0}
      - {row: PGExplainer + Emb, above: 0, measure: {metric: motif_gap}}
      - {row: random, below: random, other_column: Trained on γ = 0, measure: {metric: accuracy, at: dataset.gamma=0.0}}
  - text: PGExplainer + Anchor exposes the biased model
    measure: {metric: auroc}
    columns: [Trained on γ = 0.7]
    tests:
      - {row: PGExplainer + Anchor, column: Trained on γ = 0, above: random}
      - {row: PGExplainer + Anchor, below: PGExplainer + Anchor, other_column: Trained on γ = 0}
      - {row: PGExplainer + Anchor, above: 0, measure: {metric: motif_gap}}
      - {row: random, below: random, other_column: Trained on γ = 0, measure: {metric: accuracy, at: dataset.gamma=0.0}}
caveats:
  - Settings are tuned on the clean model only. The paper does not say which alignment it used, so its value stands beside both.
  - A broken explainer has a low AUROC too. So a bias counts as exposed only if the model has one (it does worse on unbiased graphs) and the explainer beats random on the clean model, and on the biased one has a lower AUROC and finds edges whose deletion matters more than the motif's.
  - There is no prior row, because MixMotif's nodes have no types.
