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
  Trained on γ = 0.99: dataset.gamma=0.99
  Trained on γ = 1: dataset.gamma=1.0
measures:
  - {metric: accuracy, at: dataset.gamma=0.0, label: Accuracy on γ = 0, marked: false}
  - {metric: accuracy, at: dataset.gamma=0.7, label: Accuracy on γ = 0.7, marked: false}
  - {metric: auroc, label: AUROC on the motif, marked: false}
  - {metric: motif_gap, label: Deletion beyond the motif's ↑}
rules:
  - targets: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
profiles:
  standard:
    - set: limit=300 tune.limit=64
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [PGExplainer, PGExplainer + Emb, PGExplainer + Anchor], set: explainer.epochs=5}
published:
  PGExplainer: {Trained on γ = 0: [0.982, 0.978, 0.711], Trained on γ = 0.7: [0.765, 0.994, 0.748]}
  PGExplainer + Emb: {Trained on γ = 0: [null, null, 0.795], Trained on γ = 0.7: [null, null, 0.266]}
  PGExplainer + Anchor: {Trained on γ = 0: [null, null, 0.795], Trained on γ = 0.7: [null, null, 0.266]}
claims:
  - text: Biased training data make the model worse on unbiased graphs
    topic: Alignment exposes a biased model
    smallest: 0.03
    measure: {metric: accuracy, at: dataset.gamma=0.0}
    columns: &biased [Trained on γ = 0.7, Trained on γ = 0.99, Trained on γ = 1]
    tests:
      - {row: random, below: random, other_column: Trained on γ = 0, gain: 0.217}
  - text: PGExplainer + Emb beats PGExplainer on the clean model
    topic: Alignment raises the AUROC
    ceiling: 1
    measure: {metric: auroc}
    columns: [Trained on γ = 0]
    tests:
      - {row: PGExplainer + Emb, above: PGExplainer}
  - text: PGExplainer + Anchor beats PGExplainer on the clean model
    topic: Alignment raises the AUROC
    ceiling: 1
    measure: {metric: auroc}
    columns: [Trained on γ = 0]
    tests:
      - {row: PGExplainer + Anchor, above: PGExplainer}
  - text: PGExplainer + Emb exposes the biased model
    topic: Alignment exposes a biased model
    smallest: 0.03
    measure: {metric: auroc}
    columns: *biased
    tests:
      - {row: PGExplainer + Emb, column: Trained on γ = 0, above: random}
      - {row: PGExplainer + Emb, below: PGExplainer + Emb, other_column: Trained on γ = 0, gain: 0.529}
      - {row: PGExplainer + Emb, above: 0, measure: {metric: motif_gap}}
      - {row: random, below: random, other_column: Trained on γ = 0, measure: {metric: accuracy, at: dataset.gamma=0.0}}
  - text: PGExplainer + Anchor exposes the biased model
    topic: Alignment exposes a biased model
    smallest: 0.03
    measure: {metric: auroc}
    columns: *biased
    tests:
      - {row: PGExplainer + Anchor, column: Trained on γ = 0, above: random}
      - {row: PGExplainer + Anchor, below: PGExplainer + Anchor, other_column: Trained on γ = 0, gain: 0.529}
      - {row: PGExplainer + Anchor, above: 0, measure: {metric: motif_gap}}
      - {row: random, below: random, other_column: Trained on γ = 0, measure: {metric: accuracy, at: dataset.gamma=0.0}}
caveats:
  - Settings are tuned on the clean model only. The paper does not say which alignment it used, so its value stands beside both.
  - A broken explainer has a low AUROC too. So a bias counts as exposed only if the model has one (it does worse on unbiased graphs) and the explainer beats random on the clean model, and on the biased one has a lower AUROC and finds edges whose deletion matters more than the motif's.
  - The paper's accuracies cannot both hold at γ = 0.7, where a fifth of the graphs have another motif's base; they need γ of 0.974 or more. So the last two columns are ours, and are held to the gains that it prints for γ = 0.7.
  - There is no prior row, because MixMotif's nodes have no types.
