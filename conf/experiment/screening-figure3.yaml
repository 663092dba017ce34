title: "Causal Screening, Figure 3: ACC curves"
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
  metric: acc
  xlabel: share of edges kept
  ylabel: predictions kept (higher is better)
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
claims:
  - text: With 10% of the edges, screening keeps the most predictions
    topic: Screening's edges keep the most predictions
    ceiling: 1
    smallest: 0.03
    measure: {metric: acc, at: 0.1}
    tests:
      - {row: Causal Screening, above: [SA, IG, DeepLIFT, Grad-CAM, GNNExplainer, CXPlain]}
caveats:
  - The paper's text lacks the plotted values, so the figure shows ours alone. Bands are one standard deviation over all runs.
  - REDDIT-MULTI-5K uses cluster screening with 10 clusters, as in the paper, and ranks super-edges by the order of their choice. Its degree feature stays that of the whole graph, which lets deleted edges show through.
