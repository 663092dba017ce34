title: "Gaps: Table 2 on Mutagenicity"
kind: gap
base: dataset=mutag metric=[auroc,fidelity]
rows:
  As reported: ""
  The L1 loss: explainer.loss=l1
  A rate of 0.1, in place of 0.01: explainer.lr=0.1
  Tuned on 203 molecules, in place of 64: ""
  Subgraphs of 6 edges, in place of 20: explainer.size=6
  Another seed: ""
columns:
  GNNExplainer: explainer=gnnexplainer
  GNNExplainer + Anchor: explainer=gnnexplainer align=anchor
  PGExplainer + Anchor: explainer=pgexplainer align=anchor
  Gem: explainer=gem
  RG-Explainer: explainer=rg_explainer
measures:
  - {metric: auroc, label: AUROC, scale: 100, format: .1f}
rules:
  - {targets: 5, skip: not tried}
  - {rows: [As reported], skip: null}
  - {rows: [The L1 loss, "A rate of 0.1, in place of 0.01"], columns: [GNNExplainer, GNNExplainer + Anchor], skip: null}
  - {rows: ["Tuned on 203 molecules, in place of 64"], columns: [PGExplainer + Anchor], skip: null}
  - {rows: ["Subgraphs of 6 edges, in place of 20"], columns: [Gem], skip: null}
  - {rows: [Another seed], columns: [Gem, RG-Explainer], skip: null}
  - {columns: [Gem, RG-Explainer], slow: true, set: "seeds=[0]"}
  - {rows: [Another seed], set: "seeds=[1]"}
profiles:
  standard:
    - set: limit=256 tune.limit=64
    - {columns: [GNNExplainer, GNNExplainer + Anchor], set: "tune.seeds=[100]"}
    - {rows: ["Tuned on 203 molecules, in place of 64"], set: tune.limit=203}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
published:
  As reported: {GNNExplainer: 74.9, GNNExplainer + Anchor: 78.9, PGExplainer + Anchor: 94.5, Gem: 83.4, RG-Explainer: 87.3}
findings:
  - experiment: table2
    rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor]
    columns: [Mutagenicity]
    of: [cell]
    cause: a rate too low for 100 steps
    text: A rate of 0.1 in place of 0.01 closes GNNExplainer's gap, and half of that with anchors. The form with Emb was not run at that rate.
  - experiment: table2
    rows: [PGExplainer + Anchor]
    columns: [Mutagenicity]
    of: [cell]
    cause: it depends on the target
    text: On these five targets PGExplainer with anchors is within 2 points of the published figure, with a spread of 9 between them. A larger tuning set does not help.
  - experiment: table2
    rows: [Gem]
    columns: [Mutagenicity]
    of: [cell]
    cause: it depends on the seed
    text: Gem's two seeds lie on either side of the published figure, 15 points apart.
  - experiment: table2
    rows: [RG-Explainer]
    columns: [Mutagenicity]
    of: [cell]
    cause: cause not found
    text: RG-Explainer is near chance with either seed. The cause was not found.
