"""A run's `target.npz`: the weights, with all that is needed to use them on other data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from gnnxai.core.model.target import Target
from gnnxai.core.system.errors import DataError
from gnnxai.core.system.storage import load_bundle, save_bundle
from gnnxai.runner.models import AnyShape, shape_from

TARGET, EXPLAINER = "target.npz", "explainer.npz"


def as_target(model: nn.Module, task: str, classes: Sequence[str], column: int | None) -> Target:
    return Target(model, task, "logits" if classes else "regression", column=column)


@dataclass(frozen=True)
class StoredTarget:
    state: dict[str, Tensor]
    shape: AnyShape
    classes: list[str]
    tasks: list[str]
    featurisation: dict[str, Any]
    info: dict[str, Any]  # of training, and the quality on its test split
    data: str  # the fingerprint of the run's data set
    path: str | None  # where that was, if it is a user's

    def write(self, folder: Path) -> None:
        meta = {name: value for name, value in vars(self).items() if name != "state"}
        save_bundle(folder / TARGET, {"kind": "target", **meta}, self.state)

    @staticmethod
    def read(folder: Path) -> "StoredTarget":
        path = folder.expanduser() / TARGET
        meta, state = load_bundle(path) if path.exists() else ({}, {})
        if meta.get("kind") != "target":
            raise DataError(
                f"{folder} holds no stored target, which release 0.1 did not write. Repeat the "
                "run's command for a folder that has one."
            )
        meta["shape"] = shape_from(meta["shape"])
        known = {name: meta[name] for name in StoredTarget.__dataclass_fields__ if name in meta}
        return StoredTarget(state, **known)
