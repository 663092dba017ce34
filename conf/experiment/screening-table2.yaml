title: "Causal Screening, Table 2: seconds per explanation"
kind: table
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
  Block screening (ours): explainer=block_screening
columns:
  Mutagenicity: dataset=mutag model=gin
  REDDIT-MULTI-5K: dataset=reddit_multi_5k
  Visual Genome: dataset=visual_genome
measures:
  - {metric: time, label: Seconds per explanation ↓, format: .2g, mean_only: true}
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
  SA: {Mutagenicity: [0.011], REDDIT-MULTI-5K: [0.008], Visual Genome: [0.015]}
  IG: {Mutagenicity: [0.221], REDDIT-MULTI-5K: [0.172], Visual Genome: [0.282]}
  DeepLIFT: {Mutagenicity: [0.06], REDDIT-MULTI-5K: [0.047], Visual Genome: [0.062]}
  Grad-CAM: {Mutagenicity: [0.01], REDDIT-MULTI-5K: [0.008], Visual Genome: [0.015]}
  GNNExplainer: {Mutagenicity: [2.57], REDDIT-MULTI-5K: [2.14], Visual Genome: [2.71]}
  CXPlain: {Mutagenicity: [1.74], REDDIT-MULTI-5K: [13.4], Visual Genome: [1.77]}
  Causal Screening: {Mutagenicity: [1.83], REDDIT-MULTI-5K: [2.52], Visual Genome: [0.326]}
claims:
  - text: Exact screening is faster than GNNExplainer on small graphs
    topic: Screening is fast
    ratio: true
    measure: {metric: time}
    columns: [Mutagenicity, Visual Genome]
    tests:
      - {row: Causal Screening, below: GNNExplainer}
caveats:
  - Our times are for batches, fitting included, on the cores that the launcher gave each job while others ran. The published ones are for one graph at a time on a GPU. For a fair ratio run make bench.
  - REDDIT-MULTI-5K uses cluster screening with 10 clusters, as in the paper, and ranks super-edges by the order of their choice. Its degree feature stays that of the whole graph, which lets deleted edges show through.
