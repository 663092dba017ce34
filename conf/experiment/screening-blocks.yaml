title: "Beyond the papers: block screening on all test graphs of REDDIT-MULTI-5K"
kind: table
base: instances=test directed=true seeds=[0] metric=[acc_auc,deletion_auc,wrong_class,time]
rows:
  random: explainer=random
  random, directions tied: explainer=random directed=auto
  Block screening (ours): explainer=block_screening
columns:
  REDDIT-MULTI-5K: dataset=reddit_multi_5k
measures:
  - {metric: acc_auc, label: ACC-AUC ↑}
  - {metric: deletion_auc, label: Kept after deletion ↓}
  - {metric: wrong_class, label: Wrong class found, marked: false}
  - {metric: time, label: Seconds per explanation ↓, format: .2g, mean_only: true}
profiles:
  full:
    - targets: 10
  standard:
    - {targets: 5, slow: true}
  quick:
    - set: limit=3 max_edges=120 train.epochs=1 train.restarts=1
caveats:
  - Block screening searches for what the first two measures count. The third is how often it finds a subgraph for a wrong class when asked to; where that is high, ACC-AUC shows a good search and little more.
  - Times are on the cores that the launcher gave each job while others ran.
