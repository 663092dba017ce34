"""For each candidate edge, the few nodes whose embeddings it changes, and what those read."""

import numpy as np

from gnnxai.core.ops.compiling import Array, jit, part


@part
def _spread(
    queue: Array, first: int, size: int, mark: Array, stamp: int, steps: int,
    ptr: Array, edges: Array, end: Array, kept: Array, unit: Array, added: int,
) -> tuple[int, int]:  # fmt: skip
    """Breadth-first search from `queue[first:size]`; returns the bounds of the last ring."""
    for _ in range(steps):
        ring = size
        for node in queue[first:ring]:
            for edge in edges[ptr[node] : ptr[node + 1]]:
                if (kept[edge] or unit[edge] == added) and mark[end[edge]] != stamp:
                    mark[end[edge]], queue[size] = stamp, end[edge]
                    size += 1
        first = ring
    return first, size


@jit
def expire(
    new: Array, stale: Array, absent: Array, kept: Array, unit: Array,
    edge_index: Array, in_ptr: Array, out_ptr: Array, out_edges: Array, reach: int,
) -> None:  # fmt: skip
    """Mark the units that share an affected node with the `new` edges, whose ends have arrived."""
    source, dest, in_edges = edge_index[0], edge_index[1], np.arange(len(kept))
    queue, mark = np.empty(len(absent), np.int64), np.full(len(absent), -1)
    size = zero = np.int64(0)
    for edge in new:
        if mark[dest[edge]] != zero:
            queue[size], mark[dest[edge]], size = dest[edge], zero, size + 1
        for node in (source[edge], dest[edge]):
            if absent[node]:
                absent[node] = False
                for k in range(in_ptr[node], in_ptr[node + 1]):
                    stale[unit[k]] = True
                for k in range(out_ptr[node], out_ptr[node + 1]):
                    stale[unit[out_edges[k]]] = True
    passing, size = _spread(
        queue, zero, size, mark, zero, reach - 1, out_ptr, out_edges, dest, kept, unit, zero - 2
    )
    for node in queue[:passing]:  # these pass their change on
        for k in range(out_ptr[node], out_ptr[node + 1]):
            stale[unit[out_edges[k]]] = True
    _, size = _spread(
        queue, zero, size, mark, zero, reach - 1, in_ptr, in_edges, source, kept, unit, zero - 2
    )
    for node in queue[:size]:
        for k in range(in_ptr[node], in_ptr[node + 1]):
            stale[unit[k]] = True


@jit
def crop(
    units: Array, ends: Array, tied: Array, absent: Array, kept: Array, unit: Array,
    edge_index: Array, in_ptr: Array, out_ptr: Array, out_edges: Array, reach: int, room: int,
) -> tuple[int, Array, Array]:  # fmt: skip
    """Crop as many of `units` as fit in `room`, and say how many that was.

    Nodes come as rows (node, crop, is changed), edges as rows (source, destination, edge).
    """
    source, dest, count = edge_index[0], edge_index[1], len(absent)
    in_edges = np.arange(len(source))
    nodes, edges = (
        np.empty((3, room + count), np.int64),
        np.empty((3, room + len(source)), np.int64),
    )
    queue, local = np.empty(count, np.int64), np.empty(count, np.int64)
    mark, changed, inner = np.full(count, -1), np.full(count, -1), np.full(count, -1)
    done = n = m = 0
    while done < len(units) and n < room and m < room:
        added = units[done]
        u, v = ends[0, added], ends[1, added]
        queue[0], mark[v], size = v, done, 1
        if u != v and tied[added]:
            queue[1], mark[u], size = u, done, 2
        _, size = _spread(
            queue, 0, size, mark, done, reach - 1, out_ptr, out_edges, dest, kept, unit, added
        )
        if absent[u] and mark[u] != done:  # the edge brings its source into the graph
            queue[size], mark[u] = u, done
            size += 1
        for node in queue[:size]:
            changed[node] = done
        first, size = _spread(
            queue, 0, size, mark, done, reach - 1, in_ptr, in_edges, source, kept, unit, added
        )
        for node in queue[:size]:
            inner[node] = done
        _, size = _spread(
            queue, first, size, mark, done, 1, in_ptr, in_edges, source, kept, unit, added
        )
        queue[:size].sort()
        for node in queue[:size]:
            local[node] = n
            nodes[0, n], nodes[1, n], nodes[2, n] = node, done, changed[node] == done
            n += 1
        for node in queue[:size]:
            for edge in range(in_ptr[node], in_ptr[node + 1]):
                if inner[node] == done and (kept[edge] or unit[edge] == added):
                    edges[0, m], edges[1, m], edges[2, m] = local[source[edge]], local[node], edge
                    m += 1
        done += 1
    return done, nodes[:, :n].copy(), edges[:, :m].copy()
