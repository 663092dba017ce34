title: "Gaps: GRAD on Mutagenicity"
kind: gap
base: dataset=mutag explainer=grad metric=[auroc,fidelity]
rows:
  As reported: ""
  Message masks: explainer.mask=message
  Masks that renormalise: explainer.mask=weight
  Each direction by itself: directed=true
columns: {GRAD: ""}
measures:
  - {metric: auroc, label: AUROC, scale: 100, format: .1f}
  - {metric: auroc_pooled, label: Pooled over molecules, scale: 100, format: .1f}
rules:
  - targets: 10
profiles:
  standard:
    - set: limit=256 tune.limit=64
  quick:
    - targets: [0]
      set: limit=12 train.epochs=10 train.restarts=1 tune.limit=6
published:
  As reported: {GRAD: 78.3}
findings:
  - experiment: table2
    rows: [GRAD]
    columns: [Mutagenicity]
    of: [cell]
    cause: it depends on the target
    text: GRAD differs by 10 points or more between targets, and the published figure lies within the uncertainty of our mean. No other mask or averaging raises it.
