title: "Causal Screening, Table 3: the number of clusters"
kind: table
base: instances=test directed=true seeds=[0,1,2,3,4] metric=[acc_auc,contrastivity,sanity,time]
rows:
  random: explainer=random
  random, directions tied: explainer=random directed=auto
  Exact: explainer=causal_screening explainer.max_edges=100000
  5 clusters: explainer=cluster_screening explainer.clusters=5
  10 clusters: explainer=cluster_screening explainer.clusters=10
  15 clusters: explainer=cluster_screening explainer.clusters=15
  20 clusters: explainer=cluster_screening explainer.clusters=20
  25 clusters: explainer=cluster_screening explainer.clusters=25
  30 clusters: explainer=cluster_screening explainer.clusters=30
  Block screening (ours): explainer=block_screening
columns:
  REDDIT-MULTI-5K: dataset=reddit_multi_5k
measures:
  - {metric: acc_auc, label: ACC-AUC ↑, miss: 0.03}
  - {metric: contrastivity, label: Contrastivity ↓, miss: 0.03}
  - {metric: sanity, label: Sanity check ↓, miss: 0.03}
  - {metric: time, label: Seconds ↓, format: .2g, mean_only: true}
profiles:
  full:
    - targets: 10
  standard:
    - targets: 5
      slow: true
      set: limit=24 max_edges=300 seeds=[0] metric.sanity.models=1
      note: only graphs of at most 300 directed edges
  quick:
    - set: seeds=[0] limit=3 max_edges=120 train.epochs=1 train.restarts=1
published:
  Exact: {REDDIT-MULTI-5K: [0.508, 0.078, 0.082, 72.38]}
  5 clusters: {REDDIT-MULTI-5K: [0.816, 0.086, 0.162, 1.01]}
  10 clusters: {REDDIT-MULTI-5K: [0.825, 0.168, 0.167, 2.52]}
  15 clusters: {REDDIT-MULTI-5K: [0.823, 0.187, 0.162, 6.501]}
  20 clusters: {REDDIT-MULTI-5K: [0.811, 0.098, 0.187, 8.81]}
  25 clusters: {REDDIT-MULTI-5K: [0.819, 0.062, 0.175, 12.33]}
  30 clusters: {REDDIT-MULTI-5K: [0.815, 0.066, 0.182, 15.8]}
claims:
  - text: Clusters beat exact screening on ACC-AUC
    topic: Clusters beat exact screening
    ceiling: 1
    measure: {metric: acc_auc}
    tests:
      - {row: 10 clusters, above: Exact}
  - text: Clusters are faster than exact screening
    topic: Screening is fast
    ratio: true
    measure: {metric: time}
    tests:
      - {row: 10 clusters, below: Exact}
caveats:
  - Every row is measured on the same graphs. The published values are for the whole test split.
