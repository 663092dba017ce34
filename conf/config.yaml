defaults:
  - _self_
  - model: gcn
  - explainer: pgexplainer
  - align: none
  - sparsity: penalty
  - metric: [auroc, shd, fidelity]
  - dataset: ba_shapes # after the groups above, because it names its own model and metrics
  - logger: none

seeds: [0, 1, 2, 3, 4]
target_seed: 0
checkpoint: null # a state dict for the model, in place of training
from_run: null # an earlier run's folder: its settings, target and fitted explainer
instances: motif # motif, test, all, or a list of names and ids
class: null # the class to explain, by name or number; null is the predicted one
column: null # the task to explain, of several; null is the first
limit: null # report at most this many instances, by seeded sample
max_edges: null # report only graphs with at most this many directed edges
directed: auto # auto ties the two directions of an undirected edge; true scores each alone
device: auto
baselines: [random, prior]
figures: 4 # instances to draw as PNG; 0 writes no PNG at all
report: true # write report.html and explanations.csv
floor: null # a target whose test accuracy is lower is flagged
test_on: [] # also test the target on changed data, as in ["dataset.gamma=0.7"]
preset: {} # defaults that one group sets for another

train:
  _target_: gnnxai.models.training.Recipe
  epochs: 100
  lr: 0.01
  weight_decay: 0.0
  batch_size: 64
  restarts: 1
  enough: 1.0 # no more restarts once validation accuracy reaches this

tune:
  by: auto # auroc where there is ground truth, else fidelity
  trials: 40
  seeds: [100, 101]
  limit: 128
  like: [] # tune as if these were set, as in ["dataset.gamma=0"]
  space:
    explainer:
      mask: [message, weight]
    sparsity:
      size: {low: 0.0005, high: 5.0}
    align:
      weight: [0.01, 0.1, 1.0, 10.0, 100.0]

hydra:
  job:
    name: gnnxai
    chdir: false
  run:
    dir: outputs/runs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/sweeps/${now:%Y-%m-%d_%H-%M-%S_%f}
  callbacks:
    summary:
      _target_: gnnxai.cli.Summary
  job_logging:
    formatters:
      simple:
        format: "%(asctime)s %(levelname)s %(message)s"
        datefmt: "%H:%M:%S"
    loggers:  # these log every request for Graph-SST5's encoder
      httpx: {level: WARNING}
      httpx2: {level: WARNING}
  help:
    template: |
      gnnxai explains graph neural networks and tests the explanations.

        gnnxai dataset=mutag explainer=pgexplainer align=anchor     one run
        gnnxai -m align=emb,anchor align.weight=0.1,1,10            a sweep
        gnnxai dataset=tree_grid targets=10                         ten trained targets
        gnnxai dataset=smiles dataset.path=molecules.csv            your own file
        gnnxai from_run=FOLDER dataset.path=new.csv                 that model on new molecules
        gnnxai experiment=table2 [profile=quick|standard|full]      a table or figure
        gnnxai experiment=paper                                     all of them
        gnnxai experiment=gaps                                      why figures differ
        gnnxai experiment=leaderboard [add=my_explainer]            which explainer to use
        gnnxai experiment=verify                                    recompute a sample of cells
        gnnxai experiment=report                                    the HTML page

      Options, as group=option:

      $APP_CONFIG_GROUPS
      Settings, as key=value:

      $CONFIG
