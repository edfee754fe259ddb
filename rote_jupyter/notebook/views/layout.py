"""Placing a layered graph, by Sugiyama's method: route long edges, order each layer, then straighten.

Only positions across the flow are found here, so one layout serves either direction.
"""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

BENDS = 4000
"""The most bends in all. The longest edges of a tangled graph go straight instead."""
SWEEPS = 4

Slot = Hashable
"""A node's id, or `(edge, layer)` where a long edge crosses a layer."""
Links = dict[Slot, list[Slot]]


class Layout(NamedTuple):
    across: dict[Slot, float]
    """Each slot's centre; the least edge of any is 0."""
    routes: list[list[Slot]]
    """Each edge's slots, from its source to its target."""
    breadth: float


def place(layers: list[list[str]], edges: Sequence[tuple[str, str]], node: float, lane: float) -> Layout:
    """`node` and `lane` are the room that a node and a passing edge take, their gaps included."""
    slots: list[list[Slot]] = [list(layer) for layer in layers]
    depth = {id: number for number, layer in enumerate(layers) for id in layer}
    routes: list[list[Slot]] = [list(edge) for edge in edges]
    before: Links = defaultdict(list)
    after: Links = defaultdict(list)
    bends = 0
    for number in sorted(range(len(edges)), key=lambda n: depth[edges[n][1]] - depth[edges[n][0]]):
        source, target = edges[number]
        crossed = range(depth[source] + 1, depth[target])
        if crossed and (bends := bends + len(crossed)) > BENDS:
            break
        routes[number] = [source, *((number, layer) for layer in crossed), target]
        for layer in crossed:
            slots[layer].append((number, layer))
        for one, other in pairwise(routes[number]):
            after[one].append(other)
            before[other].append(one)
    slots = untangled(slots, before, after)
    room = {slot: node if slot in depth else lane for layer in slots for slot in layer}
    across = _straightened(slots, room, before, after)
    least = min((across[slot] - room[slot] / 2 for slot in room), default=0)
    most = max((across[slot] + room[slot] / 2 for slot in room), default=0)
    return Layout({slot: at - least for slot, at in across.items()}, routes, most - least)


def untangled(layers: list[list[Slot]], before: Links, after: Links) -> list[list[Slot]]:
    """Sort each layer by its neighbours' mean place, down and up in turn, and keep the best order seen."""
    best, fewest = layers, crossings(layers, after)
    layers = [list(layer) for layer in layers]
    index = {slot: place for layer in layers for place, slot in enumerate(layer)}
    for sweep in range(SWEEPS):
        if not fewest:
            break
        links = after if sweep % 2 else before
        for layer in reversed(layers) if sweep % 2 else layers:
            mean = {s: fmean([index[n] for n in links[s]]) if links[s] else index[s] for s in layer}
            layer.sort(key=mean.__getitem__)
            index.update((slot, place) for place, slot in enumerate(layer))
        if (count := crossings(layers, after)) < fewest:
            best, fewest = [list(layer) for layer in layers], count
    return best


def crossings(layers: list[list[Slot]], after: Links) -> int:
    count = 0
    for layer, following in pairwise(layers):
        index = {slot: place for place, slot in enumerate(following)}
        seen: list[int] = []
        for slot in layer:
            for end in sorted(index[target] for target in after[slot]):
                count += len(seen) - bisect_right(seen, end)
                insort(seen, end)
    return count


def _straightened(
    layers: list[list[Slot]], room: dict[Slot, float], before: Links, after: Links
) -> dict[Slot, float]:
    across = dict.fromkeys(room, 0.0)
    for links, order in ((before, layers), (after, layers[::-1]), (before, layers)):
        for layer in order:
            wanted = [fmean([across[n] for n in links[s]]) if links[s] else across[s] for s in layer]
            across.update(zip(layer, _spread(wanted, [room[slot] for slot in layer]), strict=True))
    return across


def _spread(wanted: list[float], room: list[float]) -> list[float]:
    """The places nearest to `wanted` that keep order and do not overlap: pooling adjacent violators."""
    packed = [end - size / 2 for end, size in zip(accumulate(room), room, strict=True)]
    pools: list[tuple[float, int]] = []
    for place, offset in zip(wanted, packed, strict=True):
        total, count = place - offset, 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            last = pools.pop()
            total, count = total + last[0], count + last[1]
        pools.append((total, count))
    shifts = [total / count for total, count in pools for _ in range(count)]
    return [offset + shift for offset, shift in zip(packed, shifts, strict=True)]
