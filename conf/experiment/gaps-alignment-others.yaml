title: "Gaps: the gains of alignment on BA-Shapes, Infection and MixMotif"
kind: gap
base: metric=[auroc] explainer.mask=message
rows:
  Not tuned: sparsity.size=0.05
  Not tuned, with Emb: sparsity.size=0.05 align=emb align.weight=1.0
  Not tuned, with Anchor: sparsity.size=0.05 align=anchor align.weight=1.0
  Anchor in place of Emb: sparsity.size=0.05 align=anchor align.weight=1.0
  The L1 loss: sparsity.size=0.05 explainer.loss=l1
  The L1 loss and an extra cross-entropy: sparsity.size=0.05 explainer.loss=l1+ce
  The budget: sparsity=budget
  The budget, with Emb: sparsity=budget align=emb align.weight=1.0
  The budget, with Anchor: sparsity=budget align=anchor align.weight=1.0
columns:
  GNNExplainer, BA-Shapes: explainer=gnnexplainer dataset=ba_shapes
  PGExplainer, BA-Shapes: explainer=pgexplainer dataset=ba_shapes
  GNNExplainer, Infection: explainer=gnnexplainer dataset=infection
  PGExplainer, Infection: explainer=pgexplainer dataset=infection
  PGExplainer, MixMotif: explainer=pgexplainer dataset=mixmotif
measures:
  - {metric: auroc, label: AUROC, scale: 100, format: .1f}
rules:
  - targets: 5
  - {rows: [Anchor in place of Emb], against: "Not tuned, with Emb"}
  - {rows: [The L1 loss and an extra cross-entropy], against: The L1 loss}
  - {rows: ["The budget, with Emb", "The budget, with Anchor"], against: The budget}
profiles:
  standard:
    - set: seeds=[0,1,2] limit=128
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 explainer.epochs=5
caveats:
  - Not tuned means message masks, a size penalty of 0.05 and λ = 1. MixMotif is the unbiased set.
findings: # a gap takes the first finding that fits it
  - experiment: table2
    topic: Anchors beat absolute distance
    columns: [BA-Shapes]
    of: [gain]
    cause: cause not found
    text: Anchors are not ahead of absolute distance on BA-Shapes without tuning either. With PGExplainer both are at the ceiling.
  - experiment: table2
    topic: Alignment raises the AUROC
    columns: [BA-Shapes]
    of: [gain]
    cause: on BA-Shapes, tuning gives the same gain
    text: On BA-Shapes, PGExplainer without tuning mostly collapses, and either alignment lifts it from 63 to 100. So alignment helps there, but tuning the base method gives the same.
  - experiment: table2
    topic: Alignment raises the AUROC
    columns: [Infection]
    of: [gain]
    cause: cause not found
    text: On Infection, PGExplainer without tuning is level with the published one, and neither alignment then raises its AUROC. So our stronger base method is not what hides the gain. Nor is the choice of loss.
  - experiment: table2
    topic: Anchors beat absolute distance
    columns: [Infection]
    of: [gain]
    cause: cause not found
    text: Without tuning, anchors are ahead of absolute distance on Infection only because they do less harm. Neither reaches the method without alignment.
  - experiment: table4
    topic: Alignment raises the AUROC
    columns: [Trained on γ = 0]
    measures: [auroc]
    of: [gain]
    cause: cause not found
    text: On MixMotif, PGExplainer without tuning collapses on every target, aligned or not. The budget stops the collapse, but its AUROC is near chance, and both alignments take it far below.
