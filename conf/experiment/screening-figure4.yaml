title: "Causal Screening, Figure 4: the top 20% of edges"
kind: drawings
base: instances=test directed=true seeds=[0,1,2,3,4] metric=[acc_auc,deletion_auc,wrong_class,contrastivity,sanity,time]
rows:
  random: explainer=random
  prior: explainer=prior
  SA: explainer=sa
  IG: explainer=ig
  DeepLIFT: explainer=deeplift
  Grad-CAM: explainer=gradcam
  GNNExplainer: explainer=gnnexplainer explainer.mask=message explainer.loss_weight=0.5 sparsity.size=0.05
  CXPlain: explainer=cxplain
  Causal Screening: explainer=causal_screening
columns:
  Mutagenicity: dataset=mutag model=gin
  Visual Genome: dataset=visual_genome
options: {nodes: 27, share: 0.2, across: 3, shrink: 0.85}
rules:
  - {rows: [prior], columns: [Visual Genome], skip: prior needs node types}
profiles:
  standard:
    - {rows: [CXPlain], set: "seeds=[0]"}
  quick:
    - set: seeds=[0] limit=6 max_edges=120 train.epochs=1 train.restarts=1
    - {rows: [GNNExplainer, CXPlain], set: explainer.epochs=5}
caveats:
  - The graph is the first test graph of 27 nodes, or the nearest to that. It is not chosen by its scores. Edges are directed, and a bond shows its stronger direction.
