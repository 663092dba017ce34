title: "Which explainer? Quality and cost on 15 data sets"
kind: leaderboard
base: model.layers=3 seeds=[0] metric=[best_auroc,fidelity,robust_fidelity,stability,time] metric.robust_fidelity.samples=16
rows:
  random: explainer=random
  prior: explainer=prior
  GRAD: explainer=grad explainer.mask=message
  SA: explainer=sa
  IG: explainer=ig
  DeepLIFT: explainer=deeplift
  Grad-CAM: explainer=gradcam
  Occlusion: explainer=occlusion
  Shapley: explainer=shapley explainer.permutations=16
  GNNExplainer: explainer=gnnexplainer explainer.mask=message sparsity.size=0.005
  GNNExplainer + budget: explainer=gnnexplainer sparsity=budget align=emb
  PGExplainer + budget: explainer=pgexplainer sparsity=budget align=emb
  ATT: explainer=att
  Gem: explainer=gem
  RG-Explainer: explainer=rg_explainer
  CXPlain: explainer=cxplain
  GraphMask: explainer=graphmask
  PGM-Explainer: explainer=pgm explainer.level=edges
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
  Graph-SST5 GCN: dataset=graph_sst5 model=gcn metric=[fidelity,robust_fidelity,stability,time]
  Graph-SST5 GIN: dataset=graph_sst5 model=gin metric=[fidelity,robust_fidelity,stability,time]
  Reddit GCN: dataset=reddit_multi_5k model=gcn metric=[fidelity,robust_fidelity,stability,time]
  Reddit GIN: dataset=reddit_multi_5k model=gin metric=[fidelity,robust_fidelity,stability,time]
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
    The papers' sets, benzene and logic8: [BA-Shapes GCN, BA-Shapes GIN, Tree-Grid GCN, Tree-Grid GIN, Infection GCN, Infection GIN, MixMotif GCN, MixMotif GIN, Mutagenicity GCN, Mutagenicity GIN, benzene GCN, benzene GIN, logic8 GCN, logic8 GIN, Graph-SST5 GCN, Graph-SST5 GIN, Reddit GCN, Reddit GIN]
    The four chemical rules: [benzene GCN, benzene GIN, logic7 GCN, logic7 GIN, logic8 GCN, logic8 GIN, logic10 GCN, logic10 GIN]
    The columns that have the slow methods too: &every [BA-2Motifs GCN, Tree-Cycles GCN, logic7 GCN]
  searches:
    fidelity: [GNNExplainer + budget, PGExplainer + budget, RG-Explainer, GraphMask, Causal Screening, Block screening, Counterfactual, SubgraphX, Recommended]
    robust_fidelity: [Occlusion, Gem, CXPlain, Counterfactual, Recommended]
rules:
  - targets: 5
  - {rows: [prior], columns: [BA-2Motifs GCN, BA-2Motifs GIN, MixMotif GCN, MixMotif GIN, Graph-SST5 GCN, Graph-SST5 GIN, Reddit GCN, Reddit GIN], skip: nodes have no types}
  - {columns: [Graph-SST5 GCN, Graph-SST5 GIN, Reddit GCN, Reddit GIN], slow: true}
  - columns: [BA-Shapes GCN, BA-Shapes GIN, BA-Community GCN, BA-Community GIN, Reddit GCN, Reddit GIN]
    rows: [Shapley, Causal Screening, SubgraphX]
    skip: too slow
  - {columns: [Infection GCN, Infection GIN], rows: [SubgraphX], skip: too slow}
  - rows: [GraphMask]
    columns: [BA-2Motifs GIN, Tree-Cycles GIN, BA-Community GIN, logic7 GIN, logic10 GIN, BA-Shapes GIN, Tree-Grid GIN, Infection GIN, MixMotif GIN, Mutagenicity GIN, benzene GIN, logic8 GIN, Graph-SST5 GIN, Reddit GIN]
    skip: it cannot mask a GIN
  - {columns: [Crippen GCN, Crippen GIN], skip: it is set to score edges}
  - columns: [Crippen GCN, Crippen GIN]
    rows: [random, SA, IG, DeepLIFT, Grad-CAM, Occlusion, Shapley, GNNExplainer, GNNExplainer + budget, Causal Screening, SubgraphX, Recommended]
    skip: null
    set: explainer.level=nodes metric=[correlation,fidelity,robust_fidelity,time]
profiles:
  standard:
    - set: limit=64
    - {rows: [PGExplainer + budget, ATT, Gem, RG-Explainer, CXPlain], set: limit=256} # they learn from what they explain
    - {rows: &slow [ATT, Gem, RG-Explainer, CXPlain, GraphMask, PGM-Explainer], skip: too slow for this profile, slow: true}
    - {rows: *slow, columns: *every, skip: null}
    - {columns: [BA-Shapes GCN, BA-Shapes GIN, BA-Community GCN, BA-Community GIN, Infection GCN, Infection GIN], set: limit=16}
    - {rows: [PGExplainer + budget], columns: [Infection GCN, Infection GIN], set: limit=128}
    - {columns: [Reddit GCN, Reddit GIN], set: limit=6 train.epochs=10}
    - {rows: [PGExplainer + budget], columns: [Reddit GCN, Reddit GIN], set: limit=24}
    - {rows: [SubgraphX, GraphMask], set: limit=4}
    - {rows: [PGM-Explainer], set: limit=12}
  quick:
    - targets: [0]
      set: limit=2 train.epochs=1 train.restarts=1
    - {rows: [GNNExplainer, GNNExplainer + budget, PGExplainer + budget, Gem, CXPlain], set: explainer.epochs=5}
    - {rows: [ATT], set: explainer.steps=5}
    - {rows: [RG-Explainer], set: "explainer.updates=1 explainer.pretrain=[1,1]"}
    - {rows: [GraphMask], set: explainer.algorithm.epochs=2}
    - {columns: [Graph-SST5 GCN, Graph-SST5 GIN], set: dataset.sentences=40}
    - {columns: [Reddit GCN, Reddit GIN], set: max_edges=120}
caveats:
  - Nothing is tuned, and each method has one seed on each target. GNNExplainer has PyG's penalty. The budget rows also have embedding alignment. Shapley samples 16 orders, and SubgraphX has 5 rollouts of 20 samples, a twentieth of its default. PGM-Explainer scores nodes, so an edge gets the mean of its ends.
  - The rows of a column share their instances, but for SubgraphX, GraphMask and PGM-Explainer, which have fewer, and the methods that learn from them, which may have more. Robust fidelity has 16 draws.
  - AUROC is that of an instance's best alternative truth. On Crippen, a regression, atoms are scored, and fidelity is in units of logP. Graph-SST5 and Reddit have no ground truth.
  - Recommended was developed on other targets of sets in the second group. It was fixed before any explainer ran on the first six data sets.
  - Reddit's targets are trained for 10 epochs only.
  - Times are for batches, fitting included, on one core while another job ran.
