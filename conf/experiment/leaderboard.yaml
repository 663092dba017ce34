title: "Which explainer? Quality and cost on 13 data sets"
kind: leaderboard
base: model.layers=3 seeds=[0] metric=[best_auroc,fidelity,robust_fidelity,stability,time] metric.robust_fidelity.samples=16
rows:
  random: explainer=random
  prior: explainer=prior
  SA: explainer=sa
  IG: explainer=ig
  DeepLIFT: explainer=deeplift
  Grad-CAM: explainer=gradcam
  Occlusion: explainer=occlusion
  Shapley: explainer=shapley explainer.permutations=16
  GNNExplainer: explainer=gnnexplainer explainer.mask=message sparsity.size=0.005
  GNNExplainer + budget: explainer=gnnexplainer sparsity=budget align=emb
  PGExplainer + budget: explainer=pgexplainer sparsity=budget align=emb
  Causal Screening: explainer=causal_screening
  Block screening: explainer=block_screening
  Counterfactual: explainer=counterfactual
  SubgraphX: explainer=subgraphx explainer.samples=20 explainer.rollouts=5
  Recommended: explainer=recommended
columns:
  BA-2Motifs GCN: dataset=ba_2motifs model=gcn
  BA-2Motifs GIN: dataset=ba_2motifs model=gin
  Tree-Cycles GCN: dataset=tree_cycles model=gcn
  Tree-Cycles GIN: dataset=tree_cycles model=gin
  BA-Community GCN: dataset=ba_community model=gcn
  BA-Community GIN: dataset=ba_community model=gin
  logic7 GCN: dataset=logic7 model=gcn
  logic7 GIN: dataset=logic7 model=gin
  logic10 GCN: dataset=logic10 model=gcn
  logic10 GIN: dataset=logic10 model=gin
  Crippen GCN: dataset=crippen model=gcn
  Crippen GIN: dataset=crippen model=gin
  BA-Shapes GCN: dataset=ba_shapes model=gcn
  BA-Shapes GIN: dataset=ba_shapes model=gin
  Tree-Grid GCN: dataset=tree_grid model=gcn
  Tree-Grid GIN: dataset=tree_grid model=gin
  Infection GCN: dataset=infection model=gcn
  Infection GIN: dataset=infection model=gin
  MixMotif GCN: dataset=mixmotif model=gcn
  MixMotif GIN: dataset=mixmotif model=gin
  Mutagenicity GCN: dataset=mutag model=gcn
  Mutagenicity GIN: dataset=mutag model=gin
  benzene GCN: dataset=benzene model=gcn
  benzene GIN: dataset=benzene model=gin
  logic8 GCN: dataset=logic8 model=gcn
  logic8 GIN: dataset=logic8 model=gin
measures:
  - {metric: best_auroc, label: AUROC ↑, scale: 100, format: .1f}
  - {metric: correlation, label: Correlation with the true contributions ↑, format: .2f}
  - {metric: fidelity, label: Fidelity ↑, format: .2f}
  - {metric: robust_fidelity, label: Robust fidelity ↑}
  - {metric: stability, label: Stability ↑, format: .2f}
  - {metric: time, label: Milliseconds per instance ↓, scale: 1000, format: .3g, mean_only: true}
options:
  groups:
    Sets that Recommended was not developed on: [BA-2Motifs GCN, BA-2Motifs GIN, Tree-Cycles GCN, Tree-Cycles GIN, BA-Community GCN, BA-Community GIN, logic7 GCN, logic7 GIN, logic10 GCN, logic10 GIN, Crippen GCN, Crippen GIN]
    Sets that Recommended was developed on: [BA-Shapes GCN, BA-Shapes GIN, Tree-Grid GCN, Tree-Grid GIN, Infection GCN, Infection GIN, MixMotif GCN, MixMotif GIN, Mutagenicity GCN, Mutagenicity GIN, benzene GCN, benzene GIN, logic8 GCN, logic8 GIN]
    The four chemical rules: [benzene GCN, benzene GIN, logic7 GCN, logic7 GIN, logic8 GCN, logic8 GIN, logic10 GCN, logic10 GIN]
  searches:
    fidelity: [GNNExplainer + budget, PGExplainer + budget, Causal Screening, Block screening, Counterfactual, SubgraphX, Recommended]
    robust_fidelity: [Occlusion, Counterfactual, Recommended]
rules:
  - targets: 5
  - {rows: [prior], columns: [BA-2Motifs GCN, BA-2Motifs GIN, MixMotif GCN, MixMotif GIN], skip: nodes have no types}
  - columns: [BA-Shapes GCN, BA-Shapes GIN, BA-Community GCN, BA-Community GIN]
    rows: [Shapley, Causal Screening, SubgraphX]
    skip: too slow
  - {columns: [Infection GCN, Infection GIN], rows: [SubgraphX], skip: too slow}
  - {columns: [Crippen GCN, Crippen GIN], skip: it scores no atoms}
  - columns: [Crippen GCN, Crippen GIN]
    rows: [random, SA, IG, DeepLIFT, Grad-CAM, Occlusion, Shapley, GNNExplainer, GNNExplainer + budget, Causal Screening, SubgraphX, Recommended]
    skip: null
    set: explainer.level=nodes metric=[correlation,fidelity,robust_fidelity,time]
profiles:
  standard:
    - set: limit=64
    - {rows: [PGExplainer + budget], set: limit=256} # it learns from what it explains
    - {columns: [BA-Shapes GCN, BA-Shapes GIN, BA-Community GCN, BA-Community GIN, Infection GCN, Infection GIN], set: limit=16}
    - {rows: [PGExplainer + budget], columns: [Infection GCN, Infection GIN], set: limit=128}
    - {rows: [SubgraphX], set: limit=6}
  quick:
    - targets: [0]
      set: limit=2 train.epochs=1 train.restarts=1
    - {rows: [GNNExplainer, GNNExplainer + budget, PGExplainer + budget], set: explainer.epochs=5}
caveats:
  - Nothing is tuned, and each method has one seed on each target. GNNExplainer has PyG's penalty. The budget rows also have embedding alignment. Shapley samples 16 orders, and SubgraphX has 5 rollouts of 20 samples, a twentieth of its default.
  - The rows of a column share their instances, but for SubgraphX, which has fewer, and PGExplainer, which may have more since it learns from them. Robust fidelity has 16 draws.
  - AUROC is that of an instance's best alternative truth. On Crippen, a regression, atoms are scored, and fidelity is in units of logP.
  - Recommended was developed on other targets than these, and was fixed before any explainer ran on the first six data sets.
  - Times are for batches, fitting included, on one core while another job ran.
