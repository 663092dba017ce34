title: "Causal Screening, Table 4: data sets and targets"
kind: statistics
base: instances=test directed=true explainer=random metric=[time] seeds=[0]
rows:
  Mutagenicity: dataset=mutag model=gin
  REDDIT-MULTI-5K: dataset=reddit_multi_5k
  Visual Genome: dataset=visual_genome
columns: {all: ""}
options: {directed: [Visual Genome]}
profiles:
  full:
    - targets: 10
  standard:
    - {rows: [Mutagenicity], targets: 10}
    - {rows: [REDDIT-MULTI-5K], targets: 5}
  quick:
    - set: limit=6 train.epochs=1 train.restarts=1
published:
  Mutagenicity: {all: [4337, 2, 30.32, 30.77, null, null, null, 2, 0.806]}
  REDDIT-MULTI-5K: {all: [4999, 5, 508.52, 594.87, null, null, null, 3, 0.978]}
  Visual Genome: {all: [4443, 5, 35.32, 18.04, null, null, null, 2, 0.640]}
caveats:
  - An accuracy is the mean over targets [and their standard deviation]. Our k-GNN comes nowhere near the published 0.978 on REDDIT-MULTI-5K, so explanations there are of a much weaker model.
