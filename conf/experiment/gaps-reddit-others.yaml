title: "Gaps: the baselines and small graphs of REDDIT-MULTI-5K"
kind: gap
base: dataset=reddit_multi_5k instances=test directed=true seeds=[0] metric=[acc_auc,contrastivity,sanity]
rows:
  As reported: ""
  Size brackets as labels: dataset.labels=size
  Other seeds on the two sides: metric.contrastivity.same_seeds=false metric.sanity.same_seeds=false
columns:
  SA: explainer=sa
  IG: explainer=ig
  DeepLIFT: explainer=deeplift
  Grad-CAM: explainer=gradcam
  GNNExplainer: explainer=gnnexplainer explainer.mask=message explainer.loss_weight=0.5 sparsity.size=0.05
  Exact screening, small graphs: explainer=causal_screening explainer.max_edges=100000
  10 clusters, small graphs: explainer=cluster_screening
measures:
  - {metric: acc_auc, label: ACC-AUC}
  - {metric: contrastivity, label: Contrastivity}
  - {metric: sanity, label: Sanity check}
rules:
  - {targets: 5, slow: true}
  - {rows: [Other seeds on the two sides], columns: [SA, IG, DeepLIFT, Grad-CAM, "Exact screening, small graphs"], skip: it draws nothing}
profiles:
  standard:
    - set: limit=24 metric.sanity.models=1
    - {columns: ["Exact screening, small graphs", "10 clusters, small graphs"], set: limit=12 max_edges=300}
  quick:
    - targets: [0]
      set: limit=3 max_edges=120 train.epochs=1
    - {columns: [GNNExplainer], set: explainer.epochs=5}
published:
  As reported:
    SA: [0.196, 0.583, 0.278]
    IG: [0.354, 0.894, 0.268]
    DeepLIFT: [0.268, 0.667, 0.411]
    Grad-CAM: [0.33, 0.528, 0.327]
    GNNExplainer: [0.228, 0.911, 0.198]
    Exact screening, small graphs: [0.508, 0.078, 0.082]
    10 clusters, small graphs: [0.825, 0.168, 0.167]
caveats:
  - Small graphs have at most 300 directed edges, so with size brackets as labels they all have one class.
findings:
  - experiment: screening-table1
    rows: [GNNExplainer]
    columns: [REDDIT-MULTI-5K]
    measures: [sanity]
    cause: both sides share a random start
    text: With other seeds on the two sides, GNNExplainer's sanity check falls from 0.71 to 0.04, below the published figure.
  - experiment: screening-table1
    rows: [SA, IG, DeepLIFT, Grad-CAM]
    columns: [REDDIT-MULTI-5K]
    cause: cause not found
    text: Size brackets as labels do not give the published baselines. Every ACC-AUC rises above 0.95, where the paper has 0.2 to 0.35, and the sanity checks stay high. The cause of these gaps was not found.
  - &open
    experiment: screening-table3
    rows: [Exact, 10 clusters, 15 clusters, 20 clusters, 25 clusters, 30 clusters]
    measures: [contrastivity, sanity]
    cause: cause not found
    text: On small graphs, no row closes a gap of exact or cluster screening. Only 10 clusters were varied. The cause was not found.
  - {<<: *open, rows: [5 clusters], measures: null}
  - {<<: *open, topic: Clusters beat exact screening, rows: null, measures: null, of: [gain]}
