title: "Gaps: the bias of a model on MixMotif"
kind: gap
base: dataset=mixmotif dataset.gamma=0.7 explainer=random metric=[time] seeds=[0] 'test_on=["dataset.gamma=0.0"]'
rows:
  As reported: ""
  5 epochs, in place of 50: train.epochs=5 train.restarts=1
  γ = 0.974: dataset.gamma=0.974
  γ = 0.974, and 20 epochs: dataset.gamma=0.974 train.epochs=20
columns: {MixMotif: ""}
measures:
  - {metric: accuracy, at: dataset.gamma=0.0, label: Accuracy on γ = 0}
rules:
  - targets: 5
  - {rows: ["γ = 0.974, and 20 epochs"], against: γ = 0.974}
profiles:
  standard:
    - set: limit=1
  quick:
    - targets: [0]
      set: limit=1 train.epochs=1 train.restarts=1
published:
  As reported: {MixMotif: 0.765}
caveats:
  - The paper's model has an accuracy of 0.994 on its own biased data. That and 0.765 can both hold only from γ = 0.974 up.
  - Accuracy is over all test graphs. The one explained instance plays no part in it.
findings:
  - experiment: table4
    topic: Alignment exposes a biased model
    columns: [Trained on γ = 0.7]
    measures: [accuracy]
    of: [gain]
    cause: at γ = 0.7 a fully trained model has no bias
    text: At γ = 0.7 a model is worse on unbiased graphs only if training stops early, and then it is worse on its own too. A γ of 0.974 with 20 epochs keeps the paper's accuracy on biased graphs, and gives about two thirds of its loss on unbiased ones.
