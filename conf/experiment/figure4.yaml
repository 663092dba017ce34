title: "Consistency, Figure 4: the weight λ in PGExplainer"
kind: sweep
base: explainer=pgexplainer metric=[auroc]
rows:
  No alignment: align=none metric=[auroc,fidelity]
  Emb λ = 0.001: align=emb align.weight=0.001 'tune.like=["align.weight=auto"]'
  Emb λ = 0.01: align=emb align.weight=0.01 'tune.like=["align.weight=auto"]'
  Emb λ = 0.1: align=emb align.weight=0.1 'tune.like=["align.weight=auto"]'
  Emb λ = 1: align=emb align.weight=1.0 'tune.like=["align.weight=auto"]'
  Emb λ = 10: align=emb align.weight=10.0 'tune.like=["align.weight=auto"]'
  Emb λ = 100: align=emb align.weight=100.0 'tune.like=["align.weight=auto"]'
  Emb λ = 1000: align=emb align.weight=1000.0 'tune.like=["align.weight=auto"]'
  Anchor λ = 0.001: align=anchor align.weight=0.001 'tune.like=["align.weight=auto"]'
  Anchor λ = 0.01: align=anchor align.weight=0.01 'tune.like=["align.weight=auto"]'
  Anchor λ = 0.1: align=anchor align.weight=0.1 'tune.like=["align.weight=auto"]'
  Anchor λ = 1: align=anchor align.weight=1.0 'tune.like=["align.weight=auto"]'
  Anchor λ = 10: align=anchor align.weight=10.0 'tune.like=["align.weight=auto"]'
  Anchor λ = 100: align=anchor align.weight=100.0 'tune.like=["align.weight=auto"]'
  Anchor λ = 1000: align=anchor align.weight=1000.0 'tune.like=["align.weight=auto"]'
  random: explainer=random metric=[auroc,fidelity]
  prior: explainer=prior metric=[auroc,fidelity]
columns:
  Tree-Grid: dataset=tree_grid
  Mutagenicity: dataset=mutag
options:
  x: [0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0]
  xlabel: λ
  lines:
    Emb: [Emb λ = 0.001, Emb λ = 0.01, Emb λ = 0.1, Emb λ = 1, Emb λ = 10, Emb λ = 100, Emb λ = 1000]
    Anchor: [Anchor λ = 0.001, Anchor λ = 0.01, Anchor λ = 0.1, Anchor λ = 1, Anchor λ = 10, Anchor λ = 100, Anchor λ = 1000]
    No alignment: [No alignment]
    random: [random]
    prior: [prior]
measures:
  - {metric: auroc, label: Edge AUROC ↑, scale: 100, format: .1f}
rules:
  - targets: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
profiles:
  standard:
    - {columns: [Mutagenicity], set: limit=256 tune.limit=64}
    - rows: &aligned [Emb λ = 0.001, Emb λ = 0.01, Emb λ = 0.1, Emb λ = 1, Emb λ = 10, Emb λ = 100, Emb λ = 1000, Anchor λ = 0.001, Anchor λ = 0.01, Anchor λ = 0.1, Anchor λ = 1, Anchor λ = 10, Anchor λ = 100, Anchor λ = 1000]
      set: seeds=[0,1,2]
  quick:
    - targets: [0]
      set: seeds=[0,1] limit=12 train.epochs=10 train.restarts=1 tune.trials=2 tune.seeds=[100] tune.limit=6 tune.space.align.weight=[1.0]
    - {rows: *aligned, set: explainer.epochs=5}
    - {rows: [No alignment], set: explainer.epochs=5}
claims:
  - text: A moderate λ beats a very small and a very large one (Emb)
    topic: λ has a best middle value, which is smaller for anchors
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: Emb λ = 1, above: [Emb λ = 0.001, Emb λ = 1000]}
  - text: A moderate λ beats a very small and a very large one (Anchor)
    topic: λ has a best middle value, which is smaller for anchors
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: Anchor λ = 1, above: [Anchor λ = 0.001, Anchor λ = 1000]}
  - text: Anchors need a smaller λ than absolute distance, so they are ahead at λ = 0.1
    topic: λ has a best middle value, which is smaller for anchors
    smallest: 3
    ceiling: 100
    measure: {metric: auroc, scale: 100}
    tests:
      - {row: Anchor λ = 0.1, above: Emb λ = 0.1}
caveats:
  - The mask meaning and the size penalty stay at the values tuned for Table 2, so the curve tends to peak near the λ chosen there. The line without alignment has its own tuned settings.
  - Each alignment loss is divided by its embeddings' variance, so λ is on another scale than the paper's. The paper's text lacks the plotted values.
