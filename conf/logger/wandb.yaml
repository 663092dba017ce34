name: wandb
_target_: gnnxai.report.wandb_logger.Wandb
project: gnnxai
entity: null
mode: null # online, offline or disabled; null leaves it to WANDB_MODE
