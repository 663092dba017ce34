title: "Gaps: the gains of alignment"
kind: gap
base: metric=[auroc,shd] explainer.mask=message sparsity.size=0.05
rows:
  Not tuned: ""
  Not tuned, with Emb: align=emb align.weight=1.0
  Not tuned, with Anchor: align=anchor align.weight=1.0
  Emb, and no prediction loss: align=emb align.weight=1.0 explainer.loss_weight=0
  The L1 loss: explainer.loss=l1
  The L1 loss and an extra cross-entropy: explainer.loss=l1+ce
  Tuned: explainer.mask=auto sparsity.size=auto
  Tuned, with Emb: explainer.mask=auto sparsity.size=auto align=emb
columns:
  GNNExplainer, Tree-Grid: explainer=gnnexplainer dataset=tree_grid
  GNNExplainer, Mutagenicity: explainer=gnnexplainer dataset=mutag
  PGExplainer, Tree-Grid: explainer=pgexplainer dataset=tree_grid
  PGExplainer, Mutagenicity: explainer=pgexplainer dataset=mutag
measures:
  - {metric: auroc, label: AUROC, scale: 100, format: .1f}
  - {metric: shd, at: 6, label: Top-6 SHD, format: .2f}
rules:
  - targets: 5
  - {rows: ["Emb, and no prediction loss"], against: "Not tuned, with Emb"}
  - {rows: [The L1 loss and an extra cross-entropy], against: The L1 loss}
  - {rows: ["Tuned, with Emb"], against: Tuned}
profiles:
  standard:
    - {columns: ["GNNExplainer, Mutagenicity", "PGExplainer, Mutagenicity"], set: limit=256 tune.limit=64}
    - {columns: ["GNNExplainer, Tree-Grid", "GNNExplainer, Mutagenicity"], set: "tune.seeds=[100]"}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
caveats:
  - Not tuned means message masks, a size penalty of 0.05 and λ = 1. The SHD counts undirected edges, unlike that of Table 3.
  - The authors' released alignment code also follows the cross-entropy with the true label, whatever λ is. Explainers here see no labels, so the extra term takes the predicted class.
findings:
  - experiment: table2
    topic: Alignment raises the AUROC
    columns: [Tree-Grid, Mutagenicity]
    of: [gain]
    cause: cause not found
    text: &none No gain of alignment in AUROC shows against a base that is not tuned either, nor from the authors' L1 loss or their extra cross-entropy. On Mutagenicity five targets cannot rule one out. The cause was not found.
  - {experiment: table3, topic: Alignment makes seeds agree, columns: [Tree-Grid, Mutagenicity], of: [gain], cause: cause not found, text: *none}
