title: "Gaps: what budgeted PGExplainer needs on node tasks"
kind: gap
base: explainer=pgexplainer sparsity=budget align=emb metric=[auroc,fidelity]
rows:
  As reported: ""
  No peers: explainer.peers=0
  Sharp samples: explainer.temperature=[1.0,0.4]
  No peers and sharp samples: explainer.peers=0 explainer.temperature=[1.0,0.4]
  No distance from the centre: explainer.distance=false
columns:
  Tree-Grid: dataset=tree_grid
  Infection: dataset=infection
measures:
  - {metric: auroc, label: AUROC, scale: 100, format: .1f}
  - {metric: fidelity, label: Fidelity}
rules:
  - targets: 10
  - {rows: [No peers, Sharp samples, No peers and sharp samples], columns: [Infection], skip: its masks scale messages}
  - {rows: [No peers and sharp samples], against: No peers}
profiles:
  standard:
    - {columns: [Infection], set: "limit=128 tune.limit=32 tune.seeds=[100]"}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
findings:
  - experiment: ours
    cause: soft samples, peers and distance
    text: On Tree-Grid the budget needs soft samples, which are worth 17 points, and peers, worth 4. On Infection it needs the distance from the centre, which Tree-Grid does not.
