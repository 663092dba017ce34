title: "Consistency, Table 1: data sets and targets"
kind: statistics
base: explainer=random metric=[time] seeds=[0]
rows:
  BA-Shapes: dataset=ba_shapes
  Tree-Grid: dataset=tree_grid
  Infection: dataset=infection
  Mutagenicity: dataset=mutag
  Graph-SST5: dataset=graph_sst5
  MixMotif: dataset=mixmotif
columns: {all: ""}
options: {directed: [Infection]}
rules:
  - targets: 10
  - {rows: [Tree-Grid, Mutagenicity, MixMotif], targets: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]}
profiles:
  standard:
    - {rows: [Graph-SST5], targets: 5}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: [Graph-SST5], set: dataset.sentences=40}
caveats:
  - The paper's text lacks this table, so it shows ours alone.
  - Edges are undirected, except in Infection. Explained counts the reported instances, after the tuning share is held out. An accuracy is the mean over targets [and their standard deviation].
