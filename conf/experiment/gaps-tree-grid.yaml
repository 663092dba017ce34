title: "Gaps: Table 2 on Tree-Grid"
kind: gap
base: dataset=tree_grid metric=[auroc,fidelity]
rows:
  As reported: ""
  Nodes 511 to 799, in place of the attachment nodes: dataset.explained=first
  Targets with unit rows, in place of batch norm: model.norm=l2
  Targets with weight decay: train.weight_decay=0.0005
  The L1 loss: explainer.loss=l1
  The authors' 128 episodes and 5 rollouts: explainer.episodes=128 explainer.rollouts=5
  Both ends are predicted as the centre's class: explainer=random ~explainer.level explainer.name=same_class explainer._target_=gnnxai.explainers.same_class.SameClass
columns:
  GNNExplainer: explainer=gnnexplainer
  PGExplainer: explainer=pgexplainer
  ATT: explainer=att
  RG-Explainer: explainer=rg_explainer
measures:
  - {metric: auroc, label: AUROC, scale: 100, format: .1f}
rules:
  - targets: 5
  - {rows: [The L1 loss, Targets with weight decay], columns: [ATT, RG-Explainer], skip: not tried}
  - {rows: ["Targets with unit rows, in place of batch norm"], columns: [ATT, RG-Explainer], skip: not tried}
  - {rows: [The authors' 128 episodes and 5 rollouts], columns: [GNNExplainer, PGExplainer, ATT], skip: it has none}
  - {rows: [Both ends are predicted as the centre's class], columns: [PGExplainer, ATT, RG-Explainer], skip: shown once}
profiles:
  standard:
    - {columns: [GNNExplainer], set: "tune.seeds=[100]"}
    - {columns: [ATT, RG-Explainer], slow: true, set: "seeds=[0]"}
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
published:
  As reported: {GNNExplainer: 86.2, PGExplainer: 92.7, ATT: 66.7, RG-Explainer: 92.7}
findings:
  - experiment: table2
    rows: [GNNExplainer, GNNExplainer + Emb, GNNExplainer + Anchor]
    columns: [Tree-Grid]
    of: [cell]
    cause: cause not found
    text: GNNExplainer stays between 57 and 60 with other instances, another norm, weight decay or the L1 loss. The cause was not found. A rule that reads only the predictions for an edge's ends scores 100.
  - experiment: table2
    rows: [PGExplainer + Emb, PGExplainer + Anchor]
    columns: [Tree-Grid]
    of: [cell]
    cause: it depends on the target
    text: PGExplainer ranges from 73 to 96 with the target, and gains 6 points on targets that were trained with weight decay. Its aligned forms were not run on those.
  - experiment: table2
    rows: [ATT, RG-Explainer]
    columns: [Tree-Grid]
    of: [cell]
    cause: in part, other instances
    text: On nodes 511 to 799, RG-Explainer regains 25 of its 47 missing points, and ATT 6 of 28. The authors' batch sizes add nothing. The cause of the rest was not found.
