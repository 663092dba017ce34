"""A graph's members as the interpreter reads them, and the weights of their edges.

Where only a centre's output is read, a member's nodes are sorted by their hops to it, and those
beyond the model's reach are left out. A layer then needs only the first rows.
"""

from typing import NamedTuple

import numpy as np

from gnnxai.core.engine.program import MEAN, SUM, SYMMETRIC
from gnnxai.core.ops.compiling import Array, bare, inlined, jit, part

F = np.float32
# The rows of the scratch arrays, each of which has a row per scheme.
VALUE, SLOPE, SCALE, DEGREE, DEGREE_SLOPE = range(5)


class Layout(NamedTuple):
    counts: Array  # [members, 3 + hops]: 1, the edges that carry messages, the nodes within k hops
    starts: Array  # [members + 1, 3]: each member's first graph, edge and node here
    ptr: Array  # [nodes + 1]: each node's incoming edges
    source: Array  # [edges], counted from the member's first node
    item: Array  # [edges]: the place in the mask; -1 for an edge that is not masked
    given: Array  # [edges]: the graph's own weights
    schemes: Array  # [schemes, 4]
    weight: Array  # [schemes, edges], with no mask
    loop: Array  # [schemes, nodes]: the weight of each added loop, with no mask


@jit
def arrange(
    source: Array, dest: Array, node_ptr: Array, centre: Array, hops: int
) -> tuple[Array, Array, Array, Array, Array, Array, bool]:
    """`counts`, `starts`, `ptr` and `source`; the edges and nodes; and whether a loop repeats."""
    size, members = node_ptr[-1], len(node_ptr) - 1
    into, by_dest = np.zeros(size + 2, np.int64), np.empty(len(dest), np.int64)
    for e in range(len(dest)):
        into[dest[e] + 2] += 1
    for n in range(size):
        into[n + 2] += into[n + 1]
    for e in range(len(dest)):
        by_dest[into[dest[e] + 1]] = e
        into[dest[e] + 1] += 1

    counts, starts = np.empty((members, 3 + hops), np.int64), np.zeros((members + 1, 3), np.int64)
    nodes, place = np.empty(size, np.int64), np.zeros(size, np.int64)  # places count from 1
    edges, ends = np.empty(len(dest), np.int64), np.empty(len(dest), np.int64)
    ptr, done, used, repeats = np.zeros(size + 1, np.int64), 0, 0, False
    for i in range(members):
        first, reached = done, done
        low, high = (centre[i], centre[i] + 1) if len(centre) else (node_ptr[i], node_ptr[i + 1])
        for n in range(low, high):
            nodes[reached], place[n] = n, n - low + 1
            reached += 1
        for hop in range(hops + 1):
            counts[i, 1], counts[i, 2 + hop] = used - starts[i, 1], reached - first
            for row in range(done, reached):
                n, loops = nodes[row], 0
                for k in range(into[n], into[n + 1]):
                    other = source[by_dest[k]]
                    if not place[other] and hop < hops:
                        nodes[reached], place[other] = other, reached - first + 1
                        reached += 1
                    edges[used], ends[used] = by_dest[k], place[other] - 1
                    used, loops = used + 1, loops + (other == n)
                done, ptr[row + 1], repeats = row + 1, used, repeats or loops > 1
        counts[i, 0], starts[i + 1, 0], starts[i + 1, 1], starts[i + 1, 2] = 1, i + 1, used, done
    return counts, starts, ptr[: done + 1], ends[:used], edges[:used], nodes[:done], repeats


@inlined
def _masked(mask: Array, item: int) -> F:
    return F(1) if item < 0 else mask[np.uint64(item)]


@part
def renormalise(at: Layout, i: int, mask: Array, edge: Array, node: Array) -> None:
    """Member `i`'s weights, such that a mask of 0 equals deletion."""
    e0, n0, nodes = at.starts[i, 1], at.starts[i, 2], at.counts[i, -1]
    for s in range(len(at.schemes)):
        kind, fill, gain = at.schemes[s, 0], at.schemes[s, 1], at.schemes[s, 2]
        for n in range(nodes):
            degree, added = F(0), fill
            for e in range(at.ptr[n0 + n], at.ptr[n0 + n + 1]):
                kept = _masked(mask, at.item[e])
                weight = kept * at.given[e] if at.schemes[s, 3] else kept
                if at.source[e] == n:  # a deleted loop is put back by the layer
                    weight, added = weight + (F(1) - kept) * fill, F(0)
                edge[VALUE, s, e - e0] = weight
                degree += kept if kind == MEAN else weight
            degree, scale = degree + added, F(1)
            if kind == MEAN:
                scale = F(1) / max(degree, F(1))
            elif kind == SYMMETRIC:
                scale = F(1) / np.sqrt(degree) if degree else F(0)
            node[VALUE, s, n] = added * scale * scale * gain
            node[SCALE, s, n], node[DEGREE, s, n] = scale, degree
        for n in range(at.counts[i, -2]):
            for e in range(at.ptr[n0 + n], at.ptr[n0 + n + 1]):
                other = node[SCALE, s, at.source[e]] if kind == SYMMETRIC else F(1)
                edge[VALUE, s, e - e0] *= gain * node[SCALE, s, n] * other


@part
def weigh(at: Layout, i: int, mask: Array, deletes: bool, edge: Array, node: Array) -> None:
    """Member `i`'s weights under a mask of either meaning."""
    if deletes:
        renormalise(at, i, mask, edge, node)
        return
    e0, n0 = at.starts[i, 1], at.starts[i, 2]
    for s in range(len(at.schemes)):
        weight, item, loop = at.weight[s, e0:], at.item[e0:], at.loop[s, n0:]
        for e in range(at.counts[i, 1]):
            edge[VALUE, s, e] = weight[e] * _masked(mask, item[e])
        for n in range(at.counts[i, -2]):
            node[VALUE, s, n] = loop[n]


@part
def weigh_back(at: Layout, i: int, slope: Array, deletes: bool, edge: Array, node: Array) -> None:
    """Add to the mask's `slope` what follows from the slopes of the weights."""
    e0, n0, inner = at.starts[i, 1], at.starts[i, 2], at.counts[i, -2]
    for s in range(len(at.schemes)):
        kind, fill, gain = at.schemes[s, 0], at.schemes[s, 1], at.schemes[s, 2]
        if not deletes or kind == SUM:
            weight, item = at.weight[s, e0:], at.item[e0:]
            for e in range(at.counts[i, 1]):
                if item[e] >= 0:
                    slope[np.uint64(item[e])] += edge[SLOPE, s, e] * weight[e]
            continue
        moved = node[DEGREE_SLOPE, s]  # first the slope by the logarithm of each scale
        for n in range(at.counts[i, -1]):
            moved[n] = F(2) * node[SLOPE, s, n] * node[VALUE, s, n] if n < inner else F(0)
        for n in range(inner):
            for e in range(at.ptr[n0 + n], at.ptr[n0 + n + 1]):
                share = edge[SLOPE, s, e - e0] * edge[VALUE, s, e - e0]
                moved[n] += share
                if kind == SYMMETRIC:
                    moved[at.source[e]] += share
        for n in range(at.counts[i, -1]):
            scale = node[SCALE, s, n]
            by_degree = -moved[n] * scale * F(node[DEGREE, s, n] >= 1)
            if kind == SYMMETRIC:
                by_degree = F(-0.5) * moved[n] * scale * scale
            for e in range(at.ptr[n0 + n], at.ptr[n0 + n + 1]):
                if at.item[e] >= 0:
                    base = at.given[e] if at.schemes[s, 3] else F(1)
                    found = edge[SLOPE, s, e - e0] * gain * scale if n < inner else F(0)
                    if kind == MEAN:
                        found = found * base + by_degree
                    else:
                        found *= node[SCALE, s, at.source[e]] if n < inner else F(0)
                        found = (found + by_degree) * (base - fill * F(at.source[e] == n))
                    slope[at.item[e]] += found


@bare
def normalise(at: Layout, ones: Array, edge: Array, node: Array) -> None:
    """Fill in the layout's `weight` and `loop`."""
    for i in range(len(at.counts)):
        renormalise(at, i, ones, edge, node)
        for s in range(len(at.schemes)):
            for e in range(at.counts[i, 1]):
                at.weight[s, at.starts[i, 1] + e] = edge[VALUE, s, e]
            for n in range(at.counts[i, -2]):
                at.loop[s, at.starts[i, 2] + n] = node[VALUE, s, n]
