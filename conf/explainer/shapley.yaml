name: shapley
_target_: gnnxai.explainers.shapley.Shapley
groups: false # true makes players of named groups, such as a molecule's functional groups
permutations: 32 # above 12 players; null refuses those
max_players: 2000
level: edges # or nodes
