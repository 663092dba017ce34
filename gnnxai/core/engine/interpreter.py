"""Runs any program, one instance at a time, so that its activations stay in the processor's cache.

It is compiled once for all models. Nothing here checks bounds.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.core.registry import cpu_target

from gnnxai.core.engine.layout import SLOPE, VALUE, Layout, weigh, weigh_back
from gnnxai.core.ops.activations import activate, just_below
from gnnxai.core.ops.compiling import Array, bare, inlined, part
from gnnxai.core.ops.simd import if_above, larger, load, store, total

F = np.float32
U = np.uint64  # an index that Numba need not test for its sign
LANES = 32
# Whether the registers hold a product's fourth row. The sums are the same either way.
ROOMY = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]

LOAD = 0  # from table WEIGHT, at level SIZE
STORE = 1  # SIZE columns of A, at column WEIGHT of output B
LINEAR = 2  # SIZE columns of A to B columns; the transposed weights follow the weights
SPREAD = 3  # A along the edges, with scheme SIZE
SPREAD_PAIRS = 4  # the same with relu(A + B), where B has a row per edge
SCALE = 5  # A by column
SQUARES = 6  # a row's sum of squares, in every column
SHRINK = 7  # A over the root of B, or over WEIGHT if that is larger
ACTIVATE = 8  # activation SIZE of A; B keeps the slope
TOTAL = 9  # the sum of A's rows, or with SIZE their mean
MAX = 10
# An instruction's fields. It adds to OUT if ADDS; RELU then follows; A is fixed if LEAF.
KIND, OUT, A, B, SIZE, WEIGHT, BIAS, ADDS, RELU, ROWS, LEAF = range(11)


class Machine(NamedTuple):
    """Code that is bound to a layout, with room for its largest member."""

    ops: Array  # with slots as first rows in `values` and `slopes`
    parameters: Array
    table: Array
    table_starts: Array  # each table's first row
    origins: Array  # the row in a table of each of the layout's graphs, edges and nodes
    origin_starts: Array  # per level, its first entry there
    values: Array
    slopes: Array
    edge: Array
    node: Array


@inlined
def _row(array: Array, index: int) -> Any:
    return load(array, index, LANES)


@inlined
def _add(array: Array, index: int, row: Any) -> None:
    store(array, index, _row(array, index) + row)


@inlined
def _put(v: Array, index: int, row: Any, adds: int, floor: F) -> None:
    if adds:
        row = row + _row(v, index)
    store(v, index, if_above(floor, row, floor, row))


@part
def _dense(
    v: Array,
    out: int,
    a: int,
    rows: int,
    p: Array,
    w: int,
    size: int,
    bias: int,
    adds: int,
    floor: F,
) -> None:
    n, tile = 0, 4 if ROOMY else 3
    while n + tile <= rows:
        first = second = third = fourth = _row(p, bias)
        for k in range(size):
            weight = _row(p, w + k)
            first = first + weight * v[U(a + n), U(k)]
            second = second + weight * v[U(a + n) + U(1), U(k)]
            third = third + weight * v[U(a + n) + U(2), U(k)]
            if ROOMY:
                fourth = fourth + weight * v[U(a + n) + U(3), U(k)]
        _put(v, out + n, first, adds, floor)
        _put(v, out + n + 1, second, adds, floor)
        _put(v, out + n + 2, third, adds, floor)
        if ROOMY:
            _put(v, out + n + 3, fourth, adds, floor)
        n += tile
    for last in range(n, rows):
        first = _row(p, bias)
        for k in range(size):
            first = first + _row(p, w + k) * v[U(a + last), U(k)]
        _put(v, out + last, first, adds, floor)


@inlined
def _origin(m: Machine, at: Layout, i: int, level: int) -> int:
    return m.origin_starts[level] + at.starts[i, level]


@part
def fetch(m: Machine, at: Layout, i: int) -> None:
    """Copy member `i`'s rows of the fixed steps into their slots."""
    for o in m.ops:
        if o[KIND] == LOAD:
            origin, start = _origin(m, at, i, o[SIZE]), m.table_starts[o[WEIGHT]]
            for n in range(at.counts[i, o[ROWS]]):
                store(m.values, o[OUT] + n, _row(m.table, start + m.origins[origin + n]))


@part
def forward(m: Machine, at: Layout, i: int) -> None:
    v, p, e0 = m.values, m.parameters, at.starts[i, 1]
    ptr, source = at.ptr[at.starts[i, 2] :], at.source
    for o in m.ops:
        kind, out, a, b, size, w, adds = o[KIND], o[OUT], o[A], o[B], o[SIZE], o[WEIGHT], o[ADDS]
        rows, bias, floor = at.counts[i, o[ROWS]], _row(p, o[BIAS]), F(0 if o[RELU] else -np.inf)
        if kind == LINEAR:
            _dense(v, out, a, rows, p, w, size, o[BIAS], adds, floor)
        elif kind == SPREAD:
            weight, loop = m.edge[VALUE, size], m.node[VALUE, size]
            for n in range(rows):
                row = bias + _row(v, a + n) * loop[n]
                for e in range(ptr[n], ptr[U(n + 1)]):
                    row = row + _row(v, a + source[U(e)]) * weight[U(e - e0)]
                _put(v, out + n, row, adds, floor)
        elif kind == SPREAD_PAIRS:
            weight = m.edge[VALUE, size]
            for n in range(rows):
                row = bias
                for e in range(ptr[n], ptr[U(n + 1)]):
                    pair = _row(v, a + source[U(e)]) + _row(v, b + e - e0)
                    row = row + if_above(0, pair, 0, pair) * weight[U(e - e0)]
                _put(v, out + n, row, adds, floor)
        elif kind == SCALE:
            for n in range(rows):
                _put(v, out + n, bias + _row(v, a + n) * _row(p, w), adds, floor)
        elif kind == SQUARES:
            for n in range(rows):
                row = _row(v, a + n)
                _put(v, out + n, bias + total(row * row * _row(p, w)), adds, floor)
        elif kind == SHRINK:
            for n in range(rows):
                scale = F(1) / max(np.sqrt(v[U(b + n), 0]), p[w, 0])
                _put(v, out + n, bias + _row(v, a + n) * scale, adds, floor)
        elif kind == ACTIVATE:
            for n in range(rows):
                found = activate(size, _row(v, a + n), _row(p, w), _row(p, w + 1), _row(p, w + 2))
                store(v, out + n, found[0])
                store(v, b + n, found[1])
        elif kind == TOTAL:
            row, nodes = _row(v, a), at.counts[i, 2]
            for n in range(1, nodes):
                row = row + _row(v, a + n)
            _put(v, out, bias + (row / nodes if size else row), adds, floor)
        elif kind == MAX:
            row = _row(v, a)
            for n in range(1, at.counts[i, 2]):
                row = larger(_row(v, a + n), row)
            store(v, out, row)


@part
def clear(m: Machine, at: Layout, i: int, deep: bool) -> None:
    """Zero the slopes; with `deep`, those of the fixed steps too."""
    zeros = _row(m.parameters, 0)
    for o in m.ops:
        if not o[ADDS] and (deep or o[KIND] != LOAD):
            for n in range(at.counts[i, o[ROWS]]):
                store(m.slopes, o[OUT] + n, zeros)
    for s in range(len(at.schemes)):
        for e in range(at.counts[i, 1]):
            m.edge[SLOPE, s, e] = 0
        for n in range(at.counts[i, -2]):
            m.node[SLOPE, s, n] = 0


@part
def backward(m: Machine, at: Layout, i: int, deletes: bool, deep: bool) -> None:
    """From the outputs' slopes to those of every slot and of the edges' weights."""
    v, g, p, e0 = m.values, m.slopes, m.parameters, at.starts[i, 1]
    ptr, source, nodes = at.ptr[at.starts[i, 2] :], at.source, at.counts[i, 2]
    for place in range(len(m.ops) - 1, -1, -1):
        o = m.ops[place]
        kind, out, a, b, size, w = o[KIND], o[OUT], o[A], o[B], o[SIZE], o[WEIGHT]
        rows, passes = at.counts[i, o[ROWS]], deep or not o[LEAF]
        if o[RELU]:
            for n in range(out, out + rows):
                store(g, n, if_above(_row(v, n), 0, _row(g, n), 0))
        if kind == SPREAD:
            weight, slope = m.edge[VALUE, size], m.edge[SLOPE, size]
            for n in range(rows):
                up = _row(g, out + n)
                if passes:
                    _add(g, a + n, up * m.node[VALUE, size, n])
                if deletes:
                    m.node[SLOPE, size, n] += total(up * _row(v, a + n))
                for e in range(ptr[n], ptr[U(n + 1)]):
                    other = a + source[U(e)]
                    slope[U(e - e0)] += total(up * _row(v, other))
                    if passes:
                        _add(g, other, up * weight[U(e - e0)])
        elif kind == SPREAD_PAIRS:
            weight, slope = m.edge[VALUE, size], m.edge[SLOPE, size]
            for n in range(rows):
                for e in range(ptr[n], ptr[U(n + 1)]):
                    other = a + source[U(e)]
                    pair = _row(v, other) + _row(v, b + e - e0)
                    up = if_above(pair, 0, _row(g, out + n), 0)
                    slope[U(e - e0)] += total(up * pair)
                    if passes:
                        _add(g, other, up * weight[U(e - e0)])
                    if deep:
                        _add(g, b + e - e0, up * weight[U(e - e0)])
        elif kind == SHRINK:
            for n in range(rows):
                up, length = _row(g, out + n), np.sqrt(v[U(b + n), 0])
                scale = F(1) / max(length, p[w, 0])
                _add(g, a + n, up * scale)
                if length >= p[w, 0]:  # still by column: SQUARES sums it
                    _add(g, b + n, up * (_row(v, a + n) * scale) * (F(-0.5) * scale * scale))
        elif not passes:
            continue
        elif kind == LINEAR:
            _dense(g, a, out, rows, p, w + size, b, np.int64(0), np.int64(1), F(-np.inf))
        elif kind == SCALE:
            for n in range(rows):
                _add(g, a + n, _row(g, out + n) * _row(p, w))
        elif kind == SQUARES:
            for n in range(rows):
                _add(g, a + n, _row(v, a + n) * _row(p, w) * (F(2) * total(_row(g, out + n))))
        elif kind == ACTIVATE:
            for n in range(rows):
                _add(g, a + n, _row(g, out + n) * _row(v, b + n))
        elif kind == TOTAL:
            up = _row(g, out) / nodes if size else _row(g, out)
            for n in range(nodes):
                _add(g, a + n, up)
        elif kind == MAX:  # equal maxima share the slope
            top, ties = just_below(_row(v, out)), _row(p, 0)
            for n in range(nodes):
                ties = ties + if_above(top, _row(v, a + n), 0, 1)
            up = _row(g, out) / larger(ties, 1)
            for n in range(nodes):
                _add(g, a + n, if_above(top, _row(v, a + n), 0, up))


@part
def _learn(m: Machine, at: Layout, i: int, table: Array, parameters: Array) -> None:
    """Add the slopes of the tables, and of the weights and biases, where there is room for them."""
    for o in m.ops:
        out, rows = o[OUT], at.counts[i, o[ROWS]]
        if o[KIND] == LOAD and len(table):
            origin, start = _origin(m, at, i, o[SIZE]), m.table_starts[o[WEIGHT]]
            for n in range(rows):
                _add(table, start + m.origins[origin + n], _row(m.slopes, out + n))
        if o[BIAS] and len(parameters):
            for n in range(rows):
                _add(parameters, o[BIAS], _row(m.slopes, out + n))
        if o[KIND] == LINEAR and len(parameters):
            for k in range(0, o[SIZE], 4):  # padded columns are read, and not stored
                first = second = third = fourth = _row(m.parameters, 0)
                for n in range(rows):
                    up, given = _row(m.slopes, out + n), m.values[U(o[A] + n)]
                    first, second = first + up * given[U(k)], second + up * given[U(k + 1)]
                    third, fourth = third + up * given[U(k + 2)], fourth + up * given[U(k + 3)]
                sums = first, second, third, fourth
                for j in range(min(4, o[SIZE] - k)):
                    _add(parameters, o[WEIGHT] + k + j, sums[j])


@part
def _exchange(m: Machine, at: Layout, i: int, once: Array, each: Array, back: bool) -> None:
    """Write the outputs, or with `back` read their slopes."""
    for o in m.ops:
        if o[KIND] == STORE:
            outside = each[at.starts[i, 2] :] if o[B] else once[i:]
            for n in range(at.counts[i, o[ROWS]]):
                theirs = outside[n, o[WEIGHT] :]
                if back:
                    ours = m.slopes[o[A] + n]
                    for k in range(o[SIZE]):
                        ours[k] += theirs[k]
                else:
                    ours = m.values[o[A] + n]
                    for k in range(o[SIZE]):
                        theirs[k] = ours[k]


@bare
def run(
    m: Machine,
    at: Layout,
    masks: Array,
    deletes: bool,
    once: Array,
    each: Array,
    back: bool,
    mask_slopes: Array,
    table_slopes: Array,
    parameter_slopes: Array,
) -> None:
    """Every member under each row of `masks`.

    With `back`, `once` and `each` hold the outputs' slopes. The forward pass then runs again,
    which is quicker than fetching its activations from memory.
    """
    deep = len(table_slopes) > 0
    for i in range(len(at.counts)):
        fetch(m, at, i)
        for row in range(len(masks)):
            weigh(at, i, masks[row], deletes, m.edge, m.node)
            forward(m, at, i)
            if back:
                clear(m, at, i, deep)
            _exchange(m, at, i, once[row], each[row], back)
            if back:
                backward(m, at, i, deletes, deep)
                weigh_back(at, i, mask_slopes[row], deletes, m.edge, m.node)
                if deep or len(parameter_slopes):
                    _learn(m, at, i, table_slopes, parameter_slopes)
