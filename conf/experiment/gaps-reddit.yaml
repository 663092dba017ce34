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
findings:
  - experiment: screening-table4
    rows: [REDDIT-MULTI-5K]
    cause: the labels may be brackets of size
    text: With size brackets as labels, our k-GNN has the published accuracy (0.980 against 0.978). On that model random edges have an ACC-AUC of 0.96, level with screening, and deleting the top edges changes almost no prediction.
  - &sample
    experiment: screening-table1
    rows: [Causal Screening, 10 clusters]
    columns: [REDDIT-MULTI-5K]
    measures: [acc_auc]
    of: [cell]
    cause: within the spread of targets and samples
    text: On this sample, 10 clusters have the published ACC-AUC, and the targets differ by more than the tables' gap. That needs super-edges ranked by their order, since Equation 6 as printed loses 0.29. Tying an edge's directions adds 0.12.
  - {<<: *sample, experiment: screening-table3}
  - experiment: screening-table1
    topic: Screening tells classes apart best
    rows: [Causal Screening]
    columns: [REDDIT-MULTI-5K]
    measures: [contrastivity, sanity]
    cause: cause not found
    text: No row brings screening's contrastivity or sanity check near the published 0.17, and size brackets raise both. Their cause was not found.
