title: "Gaps: the time of screening beside GNNExplainer's"
kind: gap
base: dataset=mutag model=gin instances=test directed=true seeds=[0] metric=[time]
rows:
  Causal Screening: explainer=causal_screening
  GNNExplainer, in batches: explainer=gnnexplainer explainer.mask=message explainer.loss_weight=0.5 sparsity.size=0.05
  PyG's GNNExplainer, one graph at a time: explainer=pyg
columns: {Mutagenicity: ""}
measures:
  - {metric: time, label: Milliseconds per explanation, scale: 1000, format: .1f, mean_only: true}
rules:
  - targets: 5
profiles:
  standard:
    - set: limit=32
  quick:
    - targets: [0]
      set: limit=2 max_edges=120 train.epochs=1 train.restarts=1
findings:
  - experiment: screening-table2
    topic: Screening is fast
    columns: [Mutagenicity]
    of: [gain]
    cause: our GNNExplainer runs in batches
    text: Screening is over ten times as fast as a GNNExplainer that takes one graph at a time, as the paper's does. It is slower only than our batched one.
