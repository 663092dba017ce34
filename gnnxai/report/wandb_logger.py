"""One Weights & Biases run per job. `wandb` is imported only when this logger is used."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gnnxai.core.system.errors import GnnxaiError, require_choice
from gnnxai.report.single import method_label
from gnnxai.runner.record import Record
from gnnxai.runner.sections import Section, name_of


@dataclass(frozen=True)
class Wandb:
    project: str = "gnnxai"
    entity: str | None = None
    mode: Any = None

    def __post_init__(self) -> None:
        modes = "online", "offline", "disabled", "shared", "dryrun", "run", None
        require_choice("logger.mode", self.mode, modes)

    def _start(self, config: Section, method: str, folder: Path, group: str) -> Any:
        import wandb

        name = f"{name_of(config['dataset'])}: {method}"
        settings = {"project": self.project, "entity": self.entity, "mode": self.mode}
        try:
            return wandb.init(name=name, group=group, dir=folder, config=config, **settings)
        except wandb.Error as error:
            raise GnnxaiError(f"The results are in {folder}, but wandb failed: {error}") from error

    def failed(self, config: Section, message: str, folder: Path, group: str) -> None:
        run = self._start(config, name_of(config["explainer"]), folder, group)
        run.summary["error"] = message
        run.finish(exit_code=1)

    def log(self, record: Record, figures: Sequence[Path], folder: Path, group: str) -> None:
        import wandb

        run = self._start(record["config"], method_label(record), folder, group)
        with run:
            run.define_metric("train/*", step_metric="train/epoch")
            for row in record["target"]["history"]:
                run.log({f"train/{key}": value for key, value in row.items()})
            logged: dict[str, Any] = {f"figures/{p.stem}": wandb.Image(str(p)) for p in figures}
            logged |= {f"target/{k}_accuracy": v for k, v in record["target"]["accuracy"].items()}
            logged |= {f"tuned/{key}": value for key, value in record["tuned"].items()}
            for metric, summary in record["metrics"].items():
                if "x" in summary:
                    rows = [
                        list(p)
                        for p in zip(summary["x"], summary["mean"], summary["std"], strict=True)
                    ]
                    logged[f"curves/{metric}"] = wandb.Table(
                        columns=["x", "mean", "std"], data=rows
                    )
                else:
                    logged |= {f"{metric}/{key}": summary[key] for key in ("mean", "std")}
            run.log(logged)
