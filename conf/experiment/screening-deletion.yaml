title: "Beyond the papers: deleting the edges of Causal Screening's Figure 3"
kind: curves
base: instances=test directed=true seeds=[0,1,2,3,4] metric=[acc_auc,deletion_auc,wrong_class,contrastivity,sanity,time]
rows:
  SA: explainer=sa
  IG: explainer=ig
  DeepLIFT: explainer=deeplift
  Grad-CAM: explainer=gradcam
  GNNExplainer: explainer=gnnexplainer explainer.mask=message explainer.loss_weight=0.5 sparsity.size=0.05
  CXPlain: explainer=cxplain
  Causal Screening: explainer=causal_screening
  random: explainer=random
  random, directions tied: explainer=random directed=auto
  prior: explainer=prior
columns:
  Mutagenicity: dataset=mutag model=gin
  REDDIT-MULTI-5K: dataset=reddit_multi_5k
  Visual Genome: dataset=visual_genome
options:
  metric: deletion
  xlabel: share of edges deleted
  ylabel: predictions kept (lower is better)
rules:
  - {rows: [Causal Screening], columns: [REDDIT-MULTI-5K], set: explainer=cluster_screening}
  - {rows: [prior], columns: [REDDIT-MULTI-5K, Visual Genome], skip: nodes have no types}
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
caveats:
  - Edges that are enough for a prediction need not be needed for it. Bands are one standard deviation over all runs.
