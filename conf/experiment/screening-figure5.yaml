title: "Causal Screening, Figure 5: causal effects of the top 20% of edges"
kind: effects
base: instances=test directed=true seeds=[0,1,2,3,4] metric=[acc_auc,deletion_auc,wrong_class,contrastivity,sanity,time]
rows:
  Causal Screening: explainer=causal_screening
columns:
  Mutagenicity: dataset=mutag model=gin
  Visual Genome: dataset=visual_genome
options: {share: 0.2, places: 8}
profiles:
  full:
    - targets: 10
  standard:
    - {columns: [Mutagenicity], targets: 10}
  quick:
    - set: seeds=[0] limit=6 max_edges=120 train.epochs=1 train.restarts=1
caveats:
  - Boxes show the minimum, quartiles and maximum. The first effect is measured from the graph without any edge. The paper's text lacks the plotted values.
