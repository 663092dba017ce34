"""One job, top to bottom."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from gnnxai.core.doubts import widespread
from gnnxai.core.explanation import Explanation
from gnnxai.core.scores import Doubt
from gnnxai.core.system import memory
from gnnxai.core.system.errors import UnsupportedError, log
from gnnxai.core.system.storage import save_bundle, staged
from gnnxai.datasets.base import write_skipped
from gnnxai.runner.bench import Bench
from gnnxai.runner.config import Job
from gnnxai.runner.files import EFFECTS, LABELS, REPORT, SKIPPED, TABLE, context_of, write_files
from gnnxai.runner.record import RECORD, SCORES, VALUES, Record, provenance, write_record
from gnnxai.runner.reuse import fitted_explainer
from gnnxai.runner.setup import set_up, warned
from gnnxai.runner.stored import EXPLAINER

BASELINES = {"random": "gnnxai.explainers.random.Random", "prior": "gnnxai.explainers.prior.Prior"}


def _baselines(job: Job, bench: Bench) -> dict[str, Any]:
    found = {}
    for name in job.baselines:
        if name == "prior" and job.level != "edges":
            continue
        section = {"name": name, "_target_": BASELINES[name]}
        section |= {} if job.level == "edges" else {"level": job.level}
        plain = replace(
            job, explainer=section, align={"name": "none"}, sparsity={"name": "penalty"}
        )
        if job.explainer["_target_"] != BASELINES[name]:
            try:
                explained = bench.explain(plain)
            except UnsupportedError:  # prior is left out where it is undefined
                continue
            found[name] = {"metrics": bench.score(job, *explained)[0]}
    return found


def run_job(job: Job, folder: Path) -> tuple[Record, Explanation]:
    """Nothing in `folder` changes unless the job finishes."""
    start, setup = time.perf_counter(), set_up(job)
    memory.release()
    bench, final, known = setup.bench, setup.job, setup.record
    fitted = fitted_explainer(final, bench.target.fingerprint)
    if job.from_run and not (fitted or final.build_explainer().fitted):
        log.info("The run has no explainer for these settings, so a new one is fitted here.")
    result, key = bench.explain(final, fitted)
    warnings = known["warnings"] + warned(*result.warnings)
    metrics, values = bench.score(final, result, key)
    doubts = widespread(result.warnings)
    collapse = {Doubt.COLLAPSED, Doubt.FLAT}
    record = known | {
        "metrics": metrics,
        "baselines": _baselines(job, bench),
        "backend": result.backend,
        "approximation": result.approximation,
        "deterministic": result.deterministic and len(result.seeds) > 1,
        "collapsed": bool(collapse.intersection(doubts)),
        "doubts": [doubt.value[0] for doubt in doubts if doubt not in collapse],
        "warnings": warnings,
        "seconds": known["seconds"]
        | {"explain": result.seconds, "job": time.perf_counter() - start},
        **provenance(),
    }
    ids = result.instances.ids.cpu()
    context = replace(context_of(record, ids.tolist(), setup.labels), target=bench.target)
    result = replace(result, context=context)
    optional = EXPLAINER, REPORT, TABLE, EFFECTS, SKIPPED
    with staged(folder, last=RECORD, replaces=optional) as scratch:
        result.save(scratch / SCORES)
        save_bundle(scratch / VALUES, {}, values | {"instances": ids, LABELS: setup.labels})
        setup.stored.write(scratch)
        if fit := Bench.fit_of(key):
            save_bundle(scratch / EXPLAINER, *fit)
        if setup.skipped:
            write_skipped(scratch / SKIPPED, setup.skipped)
        record = write_record(scratch, record)
    if job.report:
        memory.release()
        write_files(record, result, setup.molecules, folder)
    return record, result
