title: "Gaps: RG-Explainer on BA-Shapes"
kind: gap
base: dataset=ba_shapes explainer=rg_explainer metric=[auroc,fidelity] seeds=[0]
rows:
  As reported: ""
  Another seed: seeds=[1]
  The authors' 128 episodes and 5 rollouts: explainer.episodes=128 explainer.rollouts=5
columns: {RG-Explainer: ""}
measures:
  - {metric: auroc, label: AUROC, scale: 100, format: .1f}
rules:
  - {targets: 5, slow: true}
profiles:
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
published:
  As reported: {RG-Explainer: 98.5}
findings:
  - experiment: table2
    rows: [RG-Explainer]
    columns: [BA-Shapes]
    of: [cell]
    cause: it depends on the target
    text: RG-Explainer scores 98 to 100 on three targets, and under 70 on two. Another seed and the authors' batch sizes leave the mean as it is. What sets those two targets apart was not found.
