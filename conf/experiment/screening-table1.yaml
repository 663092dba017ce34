title: "Causal Screening, Table 1: accuracy, contrastivity and sanity"
kind: table
base: instances=test directed=true seeds=[0,1,2,3,4] metric=[acc_auc,deletion_auc,wrong_class,contrastivity,sanity,time]
rows:
  random: explainer=random
  random, directions tied: explainer=random directed=auto
  prior: explainer=prior
  SA: explainer=sa
  IG: explainer=ig
  DeepLIFT: explainer=deeplift
  Grad-CAM: explainer=gradcam
  GNNExplainer: explainer=gnnexplainer explainer.mask=message explainer.loss_weight=0.5 sparsity.size=0.05
  CXPlain: explainer=cxplain
  Causal Screening: explainer=causal_screening
  Block screening (ours): explainer=block_screening
columns:
  Mutagenicity: dataset=mutag model=gin
  REDDIT-MULTI-5K: dataset=reddit_multi_5k
  Visual Genome: dataset=visual_genome
measures:
  - {metric: acc_auc, label: ACC-AUC ↑, miss: 0.03}
  - {metric: contrastivity, label: Contrastivity ↓, miss: 0.03}
  - {metric: sanity, label: Sanity check ↓, miss: 0.03}
  - {metric: deletion_auc, label: Kept after deletion ↓}
  - {metric: wrong_class, label: Wrong class found, marked: false}
rules:
  - {rows: [Causal Screening], columns: [REDDIT-MULTI-5K], set: explainer=cluster_screening}
  - {rows: [prior], columns: [REDDIT-MULTI-5K, Visual Genome], skip: nodes have no types}
  - {rows: [Block screening (ours)], columns: [Mutagenicity, Visual Genome], skip: it is for large graphs}
profiles:
  full:
    - targets: 10
  standard:
    - {columns: [Mutagenicity], targets: 10}
    - {rows: [CXPlain], targets: 5, slow: true, set: "seeds=[0]", note: one seed per target}
    - columns: [REDDIT-MULTI-5K]
      targets: 5
      slow: true
      set: limit=50 seeds=[0] metric.sanity.models=1
      note: one seed and one untrained model per target
  quick:
    - set: seeds=[0] limit=6 max_edges=120 train.epochs=1 train.restarts=1
    - {rows: [GNNExplainer, CXPlain], set: explainer.epochs=5}
published:
  SA: {Mutagenicity: [0.767, 0.975, 0.221], REDDIT-MULTI-5K: [0.196, 0.583, 0.278], Visual Genome: [0.829, 0.462, 0.351]}
  IG: {Mutagenicity: [0.807, 0.99, 0.365], REDDIT-MULTI-5K: [0.354, 0.894, 0.268], Visual Genome: [0.826, 0.438, 0.345]}
  DeepLIFT: {Mutagenicity: [0.775, 0.993, 0.258], REDDIT-MULTI-5K: [0.268, 0.667, 0.411], Visual Genome: [0.852, 0.434, 0.37]}
  Grad-CAM: {Mutagenicity: [0.764, 0.768, 0.254], REDDIT-MULTI-5K: [0.33, 0.528, 0.327], Visual Genome: [0.917, 0.426, 0.755]}
  GNNExplainer: {Mutagenicity: [0.872, 0.69, 0.124], REDDIT-MULTI-5K: [0.228, 0.911, 0.198], Visual Genome: [0.802, 0.417, 0.267]}
  CXPlain: {Mutagenicity: [0.886, 0.587, 0.327], REDDIT-MULTI-5K: [0.356, 0.664, 0.722], Visual Genome: [0.775, 0.32, 0.361]}
  Causal Screening: {Mutagenicity: [0.995, 0.155, 0.278], REDDIT-MULTI-5K: [0.825, 0.168, 0.167], Visual Genome: [0.93, 0.315, 0.316]}
claims:
  - text: Screening has the best ACC-AUC
    topic: Screening's edges keep the most predictions
    ceiling: 1
    smallest: 0.03
    measure: {metric: acc_auc}
    tests:
      - {row: Causal Screening, above: [SA, IG, DeepLIFT, Grad-CAM, GNNExplainer, CXPlain]}
  - text: Screening has the best contrastivity
    topic: Screening tells classes apart best
    ceiling: 0
    smallest: 0.03
    measure: {metric: contrastivity}
    tests:
      - {row: Causal Screening, below: [SA, IG, DeepLIFT, Grad-CAM, GNNExplainer, CXPlain]}
  - text: Screening passes the sanity check (rank correlation below 0.5)
    topic: Screening passes the sanity check, and Grad-CAM does worse than SA
    smallest: 0.03
    measure: {metric: sanity}
    tests:
      - {row: Causal Screening, below: 0.5}
  - text: Grad-CAM does worse than SA in the sanity check
    topic: Screening passes the sanity check, and Grad-CAM does worse than SA
    smallest: 0.03
    measure: {metric: sanity}
    tests:
      - {row: Grad-CAM, above: SA}
  - text: (Our check) Screening beats random edges on ACC-AUC
    topic: (Our checks) The papers' methods beat a blind rule
    smallest: 0.03
    measure: {metric: acc_auc}
    tests:
      - {row: Causal Screening, above: [random, "random, directions tied"]}
  - text: (Our check) Deleting screening's top edges changes more predictions than deleting random ones
    topic: (Our checks) The papers' methods beat a blind rule
    smallest: 0.03
    measure: {metric: deletion_auc}
    tests:
      - {row: Causal Screening, below: [random, "random, directions tied"]}
caveats:
  - REDDIT-MULTI-5K uses cluster screening with 10 clusters, as in the paper, and ranks super-edges by the order of their choice. Its degree feature stays that of the whole graph, which lets deleted edges show through.
  - ACC-AUC rewards any good search, so the last two measures, which are ours, stand beside it. One is the share of predictions that survive deleting the top 10% to 90% of edges. The other is how often a method that is asked about a wrong class finds a subgraph which gives it.
  - An undefined rank correlation, from scores that are all equal, is counted and left out. Where most are, the cell has no value.
  - Both sides of a correlation use the same seed, so a method that is ruled by its random start scores near 1, as random does.
  - With two classes, a gradient for one class is a multiple of that for the other, so gradient methods have a contrastivity near 1.
