title: "Gaps: Causal Screening on REDDIT-MULTI-5K"
kind: gap
base: dataset=reddit_multi_5k directed=true explainer=cluster_screening metric=[acc_auc,deletion_auc,contrastivity,sanity]
rows:
  As reported: ""
  Equation 6 as printed: explainer.rank=equation6
  Directions tied: directed=auto
  Other seeds on the two sides: metric.contrastivity.same_seeds=false metric.sanity.same_seeds=false
  Size brackets as labels: dataset.labels=size
  Size brackets, and Equation 6: dataset.labels=size explainer.rank=equation6
  Size brackets, and random edges: dataset.labels=size explainer=random
  Size brackets, and random edges with tied directions: dataset.labels=size explainer=random directed=auto
columns: {REDDIT-MULTI-5K: ""}
measures:
  - {metric: acc_auc, label: ACC-AUC}
  - {metric: deletion_auc, label: Kept after deletion}
  - {metric: contrastivity, label: Contrastivity}
  - {metric: sanity, label: Sanity check}
rules:
  - {targets: 5, slow: true}
  - {rows: ["Size brackets, and Equation 6", "Size brackets, and random edges"], against: Size brackets as labels}
  - {rows: ["Size brackets, and random edges with tied directions"], against: "Size brackets, and random edges"}
profiles:
  standard:
    - set: limit=24 metric.sanity.models=1
  quick:
    - targets: [0]
      set: limit=3 max_edges=120 train.epochs=1
published:
  As reported: {REDDIT-MULTI-5K: [0.825, null, 0.168, 0.167]}
caveats:
  - In the authors' later code a graph takes the label at the position of its node count, in a file that is sorted by label. So the label is a bracket of size. The paper prints an accuracy of 0.978.
