title: "Gaps: Causal Screening's Table 1 on Mutagenicity"
kind: gap
base: dataset=mutag model=gin instances=test directed=true seeds=[0] metric=[acc_auc,contrastivity,sanity]
rows:
  As reported: ""
  Nodes that lose their edges stay: metric.acc_auc.drop_isolated=false
  Directions tied: directed=auto
  Other seeds on the two sides: metric.contrastivity.same_seeds=false metric.sanity.same_seeds=false
  Gradients by message weights: explainer.edge_input=weights
columns:
  SA: explainer=sa
  IG: explainer=ig
  DeepLIFT: explainer=deeplift
  Grad-CAM: explainer=gradcam
  GNNExplainer: explainer=gnnexplainer explainer.mask=message explainer.loss_weight=0.5 sparsity.size=0.05
  CXPlain: explainer=cxplain
  Causal Screening: explainer=causal_screening
measures:
  - {metric: acc_auc, label: ACC-AUC}
  - {metric: contrastivity, label: Contrastivity}
  - {metric: sanity, label: Sanity check}
rules:
  - targets: 5
  - {rows: [Other seeds on the two sides], columns: [SA, IG, DeepLIFT, Grad-CAM, Causal Screening], skip: it draws nothing}
  - {rows: [Gradients by message weights], columns: [DeepLIFT, Grad-CAM, GNNExplainer, CXPlain, Causal Screening], skip: it has no such choice}
  - {rows: [Nodes that lose their edges stay], columns: [Causal Screening], set: explainer.drop_isolated=false}
  - {columns: [CXPlain], slow: true}
profiles:
  standard:
    - set: limit=128
  quick:
    - targets: [0]
      set: limit=6 max_edges=120 train.epochs=1 train.restarts=1
    - {columns: [GNNExplainer, CXPlain], set: explainer.epochs=5}
published:
  As reported:
    SA: [0.767, 0.975, 0.221]
    IG: [0.807, 0.99, 0.365]
    DeepLIFT: [0.775, 0.993, 0.258]
    Grad-CAM: [0.764, 0.768, 0.254]
    GNNExplainer: [0.872, 0.69, 0.124]
    CXPlain: [0.886, 0.587, 0.327]
    Causal Screening: [0.995, 0.155, 0.278]
findings:
  - experiment: screening-table1
    rows: [GNNExplainer]
    columns: [Mutagenicity]
    measures: [sanity]
    cause: both sides share a random start
    text: With other seeds on the two sides, GNNExplainer's sanity check falls from 0.71 to 0.12, the published figure. So that figure can come from the random start alone.
  - experiment: screening-table1
    rows: [GNNExplainer]
    columns: [Mutagenicity]
    measures: [acc_auc]
    cause: in part, nodes without edges go
    text: Where nodes that lose their edges stay, GNNExplainer regains over half of its gap in ACC-AUC.
  - experiment: screening-table1
    rows: [IG]
    columns: [Mutagenicity]
    measures: [acc_auc]
    cause: what the gradient is taken by
    text: IG's ACC-AUC is 0.19 higher by message weights than by edge features, and the published figure lies between the two.
  - experiment: screening-table1
    rows: [SA]
    columns: [Mutagenicity]
    measures: [sanity]
    cause: what the gradient is taken by
    text: By message weights, SA's sanity check falls from 0.28 to 0.21, level with the published figure.
  - experiment: screening-table1
    rows: [SA, DeepLIFT]
    columns: [Mutagenicity]
    measures: [acc_auc]
    cause: perhaps, directions that are not tied
    text: With directions tied, SA and DeepLIFT have the published ACC-AUC. Five targets cannot tell that change from chance.
  - experiment: screening-table1
    rows: [DeepLIFT, Grad-CAM, CXPlain, Causal Screening]
    columns: [Mutagenicity]
    of: [cell]
    cause: cause not found
    text: No row closes another gap of DeepLIFT, or one of Grad-CAM, CXPlain or Causal Screening. Their cause was not found.
