"""A finished run, opened again."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch_geometric.data import Data, HeteroData

from gnnxai import api
from gnnxai.core.context import Context
from gnnxai.core.explainer import Explainer
from gnnxai.core.explanation import Explanation
from gnnxai.core.exports.page import with_target
from gnnxai.core.model.target import Target
from gnnxai.core.ops.seeding import seeded
from gnnxai.core.system.errors import DataError, log, require
from gnnxai.core.system.storage import load_bundle
from gnnxai.datasets.base import write_skipped
from gnnxai.datasets.smiles import from_strings
from gnnxai.runner.checkpoints import load_weights
from gnnxai.runner.config import Job
from gnnxai.runner.files import LABELS, context_of
from gnnxai.runner.models import new_model
from gnnxai.runner.record import SCORES, VALUES, Record
from gnnxai.runner.reuse import for_another_file, job_of, record_of
from gnnxai.runner.sections import build
from gnnxai.runner.stored import EXPLAINER, TARGET, StoredTarget, as_target


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What `load_run` returns. Each part is read when it is first used.

    Attributes:
        folder: The run's folder.
        record: Its `result.json`.
        device: Where the target and the result are put.
    """

    folder: Path
    record: Record
    device: torch.device

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @cached_property
    def _job(self) -> Job:
        return job_of(self.record, self.folder)

    @cached_property
    def _stored(self) -> StoredTarget:
        return StoredTarget.read(self.folder)

    @cached_property
    def target(self) -> Target:
        """The model that was explained. A class of your own must be importable."""
        job, stored = self._job, self._stored
        with seeded(0):
            model = new_model(job.model, stored.shape, self.device)
        load_weights(model, stored.state, self.folder / TARGET)
        target = as_target(model, stored.shape.task, stored.classes, job.column_among(stored.tasks))
        if target.fingerprint != self.record["target"]["weights"]:
            raise DataError(f"{self.folder / TARGET} is not the model that the run explained.")
        return target

    @cached_property
    def explainer(self) -> Explainer:
        """With its tuned settings, and fitted if it learns and could be saved."""
        plain, path = self._job.build_explainer(), self.folder / EXPLAINER
        return Explainer.load(path) if path.exists() else plain

    @cached_property
    def result(self) -> Explanation:
        """The run's scores."""
        result = Explanation.load(self.folder / SCORES, self.device)
        values = load_bundle(self.folder / VALUES)[1]
        if LABELS not in values:  # release 0.1 stored neither labels nor a target
            return result
        context = context_of(self.record, values["instances"].tolist(), values[LABELS])
        result = replace(result, explainer=self.explainer, context=context)
        return with_target(result, self.target)

    def _graphs(self, inputs: Any, skipped: str | Path | None) -> tuple[Any, Context]:
        like = self._stored.featurisation
        context = replace(context_of(self.record, [], None), warnings=(), summary="")
        if isinstance(inputs, Data | HeteroData):
            return inputs, context
        is_file = isinstance(inputs, os.PathLike) or (
            isinstance(inputs, str) and os.path.exists(os.path.expanduser(inputs))
        )
        if is_file:
            require(like, "This run's data set reads no file of yours. Pass graphs.")
            section = for_another_file(self._job.dataset, self._stored)
            dataset = build(section | {"path": os.fspath(inputs)})
            log.info(dataset.summary)
            if skipped is not None:
                write_skipped(Path(skipped), dataset.skipped)
            found = replace(context, warnings=dataset.warnings, summary=dataset.summary)
            return dataset.graphs, found
        inputs = [inputs] if isinstance(inputs, str) else [*inputs]
        if not any(isinstance(each, str) for each in inputs):
            return inputs, context
        require("features" in like, "This run did not read SMILES, so it cannot featurise them.")
        graphs, warnings = from_strings([*map(str, inputs)], like)
        return graphs, replace(context, warnings=warnings)

    def explain(
        self, inputs: Any, *, skipped: str | Path | None = None, **options: Any
    ) -> Explanation:
        """Explain other instances with the run's target and fitted explainer.

        Args:
            inputs: One SMILES string or several, a file's path, or graphs. The first two are
                featurised as in the run.
            skipped: A CSV file in which to list the rows of a file that gave no graph.
            options: Those of `gnnxai.explain`. Seeds, class and directions default to the run's.
        """
        graphs, context = self._graphs(inputs, skipped)
        job = self._job
        for warning in context.warnings:
            log.warning(warning)
        usual = {"seeds": job.seeds, "directed": job.directed}
        usual["classes"] = job.class_among(self._stored.classes)
        result = api.explain(self.target, graphs, self.explainer, **usual | options)
        context = replace(context, target=result.context.target, labels=result.context.labels)
        warnings = (*context.warnings, *result.warnings)
        return replace(result, warnings=warnings, context=context)


def load_run(folder: str | Path, device: str | torch.device = "cpu") -> Run:
    """Open a run's folder, for its `record`, `target`, `explainer` and `result`, and to `explain`.

    Example:
        load_run("outputs/runs/esol").explain(["CCO", "c1ccccc1N"]).to_html("new.html")
    """
    path = Path(folder).expanduser()
    return Run(path, record_of(path), torch.device(device))
