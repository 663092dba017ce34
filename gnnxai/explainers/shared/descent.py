"""The mask learners' objective inside the kernel, one instance at a time.

It gives the gradient that `Objective` gives in torch, for the built-in sparsity rules and
cross-entropy with no alignment. For free logits it takes Adam's steps there too.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnxai.core.engine.fused import Fused
from gnnxai.core.engine.interpreter import (
    KIND,
    LANES,
    STORE,
    A,
    Machine,
    backward,
    clear,
    fetch,
    forward,
)
from gnnxai.core.engine.layout import Layout, weigh, weigh_back
from gnnxai.core.graphs.instances import Instances
from gnnxai.core.ops.activations import sigmoid
from gnnxai.core.ops.compiling import Array, bare, part
from gnnxai.core.ops.per_run import PerRun
from gnnxai.core.ops.simd import if_above, load, sqrt, store, total
from gnnxai.sparsity import Budget, Penalty, Sparsity
from gnnxai.sparsity.budget import spend

F = np.float32


class _Plan(NamedTuple):
    ptr: Array  # [instances + 1], the units
    edges: Array  # [units], each one's directed edges
    classes: Array
    columns: int
    deletes: bool
    sizes: Array  # [runs], the penalty's factor
    entropy: float
    shares: Array  # [steps], the budget; 0 under the penalty
    removes: Array  # [steps]
    rates: Array  # [steps, 2], Adam's rate and its second moment's correction; or none
    weight_decay: float
    loss_weight: float


@part
def _loss_slope(logits: Array, slope: Array, plan: _Plan, wanted: int, removes: bool) -> None:
    """Of −log p(class), or of −log(1 − p) if the step removes."""
    if plan.columns == 1:
        sign = 1.0 if bool(wanted) == removes else -1.0
        slope[0] = plan.loss_weight * sign / (1 + math.exp(-sign * logits[0]))
        return
    top, others = -np.inf, 0.0
    for k in range(plan.columns):
        top = max(top, -np.inf if k == wanted else logits[k])
    for k in range(plan.columns):
        slope[k] = 0.0 if k == wanted else math.exp(logits[k] - top)
        others += slope[k]
    against = others * math.exp(top - logits[wanted])  # the odds against the class
    push = plan.loss_weight * (-1 / (1 + against) if removes else 1 / (1 + 1 / against))
    for k in range(plan.columns):
        slope[k] = -push if k == wanted else push * slope[k] / others


@bare
def _descend(
    m: Machine, at: Layout, plan: _Plan, logits: Array, heard: Array, work: Array, spare: Array
) -> None:
    masks, slopes, z, edges, first, second = work[0], work[1], work[2], work[3], work[4], work[5]
    gains, out = work[6], m.ops[-1, A]  # each mask value's slope by its logit; the output's slot
    for i in range(len(at.counts)):
        start, units = plan.ptr[i], plan.ptr[i + 1] - plan.ptr[i]
        mask, slope, rows = masks[start:], slopes[start:], -(-units // LANES)
        fetch(m, at, i)
        for run in range(len(logits) if units else 0):
            directed = F(0)
            for u in range(rows * LANES):
                z[u] = logits[run, start + u] if u < units else F(0)
                edges[u] = plan.edges[start + u] if u < units else F(0)
                first[u] = second[u] = slope[u] = 0
                directed += edges[u]
            for step in range(len(plan.shares)):
                share, removes = plan.shares[step], plan.removes[step]
                if share:
                    spend(mask[:units], z[:units], spare, share)
                for r in range(rows):
                    kept = load(mask, r, LANES) if share else sigmoid(load(z, r, LANES))
                    store(gains, r, if_above(load(edges, r, LANES), 0, kept * (1 - kept), 0))
                    store(mask, r, 1 - kept if removes else kept)
                weigh(at, i, masks, plan.deletes, m.edge, m.node)
                forward(m, at, i)
                clear(m, at, i, np.bool_(False))
                _loss_slope(m.values[out], m.slopes[out], plan, plan.classes[i], removes)
                backward(m, at, i, plan.deletes, np.bool_(False))
                weigh_back(at, i, slopes, plan.deletes, m.edge, m.node)

                moved = weight = F(0)
                for r in range(rows):
                    found, gain = load(slope, r, LANES), load(gains, r, LANES)
                    heard[run, i] += total(found * found)
                    if share:  # the threshold follows the weighted mean of the logits
                        moved, weight = moved + total(found * gain), weight + total(gain)
                mean, sign = moved / max(weight, F(1e-30)), F(-1 if removes else 1)
                for r in range(rows):
                    now, found = load(z, r, LANES), (load(slope, r, LANES) - mean) * sign
                    penalty = plan.sizes[run] - now * (plan.entropy / directed)
                    found = (found + penalty * load(edges, r, LANES)) * load(gains, r, LANES)
                    if not len(plan.rates):  # the gradient takes the logits' place
                        store(z, r, found)
                        continue
                    rate, correction = plan.rates[step, 0], plan.rates[step, 1]
                    found = found + now * plan.weight_decay
                    drift = load(first, r, LANES) * 0.9 + found * 0.1
                    square = load(second, r, LANES) * 0.999 + found * found * 0.001
                    store(first, r, drift)
                    store(second, r, square)
                    store(z, r, now - drift * rate / (sqrt(square) * correction + 1e-8))
                    store(slope, r, load(m.parameters, 0, LANES))
            for u in range(units):
                logits[run, start + u] = z[u]


class Descent:
    """One objective on fused instances. `heard` sums the model's squared gradients by the mask."""

    def __init__(
        self,
        fused: Fused,
        instances: Instances,
        classes: Tensor,
        rule: Any,
        weight: float,
        runs: int,
    ) -> None:
        self.fused, self.rule = fused, rule
        size, none = getattr(rule, "size", 0), np.empty(0)
        self.plan = _Plan(
            ptr=instances.unit_ptr.contiguous().numpy(),
            edges=instances.unit_size.contiguous().numpy(),
            classes=classes.contiguous().numpy(),
            columns=fused.compiled.code.widths[0][0],
            deletes=fused.deletes,
            sizes=np.full(runs, size.values.numpy() if isinstance(size, PerRun) else size, F),
            entropy=float(getattr(rule, "entropy", 0)),
            shares=none,
            removes=none,
            rates=none,
            weight_decay=0.0,
            loss_weight=float(weight),
        )
        self.heard = np.zeros((runs, len(instances)), F)

    @staticmethod
    def serves(fused: Fused, output: str, rule: Sparsity) -> bool:
        code, tail = fused.compiled.code, fused.compiled.program.tail
        logs = output == "log_probs" and tail == "log_softmax" and code.widths[0][0] > 1
        one_slot = (code.ops[:, KIND] == STORE).sum() == 1
        known = type(rule) in (Penalty, Budget)
        return known and one_slot and (logs or (output == "logits" and not tail))

    def _run(self, logits: Tensor, steps: Sequence[int], rates: Array, decay: float) -> Tensor:
        rule = self.rule
        shares = rule.share(np.array(steps)) if isinstance(rule, Budget) else np.zeros(len(steps))
        removes = np.array([rule.removes(step) for step in steps])
        plan = self.plan._replace(shares=shares, removes=removes, rates=rates, weight_decay=decay)
        values = logits.detach().reshape(len(self.heard), -1).numpy().astype(F, order="C")
        work = np.zeros((7, values.shape[1] + LANES), F)
        machine, layout = self.fused.ready[1], self.fused.layout
        _descend(machine, layout, plan, values, self.heard, work, np.empty(work.shape[1]))
        return torch.from_numpy(values).view_as(logits)

    def gradient(self, logits: Tensor, step: int) -> Tensor:
        return self._run(logits, [step], np.empty((0, 2)), 0.0)

    def optimised(self, logits: Tensor, steps: int, lr: float, weight_decay: float) -> Tensor:
        taken = np.arange(1, steps + 1)
        rates = np.stack([lr / (1 - 0.9**taken), (1 - 0.999**taken) ** -0.5], axis=1)
        return self._run(logits, range(steps), rates, float(weight_decay))
