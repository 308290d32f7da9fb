"""Maximum matchings in a bipartite graph, whose edge i joins `left[i]` and `right[i]`.

Most edges share no node with another edge. Those need no search, so scipy is imported only for the
others.
"""

from collections import defaultdict, deque

import numpy as np

from ..core.arrays import Array


def match_by_rank(left: Array, right: Array, preferred: Array) -> tuple[Array, Array]:
    """Find a matching with the most preferred edges and, among those, the most other edges.

    Returns a mask of the preferred edges in that matching, and a weight for each edge. In each
    connected component, the weights add up to the number of other edges in the matching.

    This is rank-maximal matching with two ranks (Irving et al., 2006). A node is spare if some
    maximum matching of the preferred edges leaves it unpaired. Other edges may only join two spare
    nodes, and each augmenting path in the graph that remains gains exactly one of them.
    """
    hit, usable = match_first_rank(left, right, preferred)
    gained = np.zeros(len(left))
    if (usable & ~preferred).any():
        gained[usable] = maximum_matching(left[usable], right[usable])
        gained -= hit & usable
    return hit, gained


def match_first_rank(left: Array, right: Array, preferred: Array) -> tuple[Array, Array]:
    """Return masks of a maximum matching of the preferred edges, and of the edges still usable.

    The usable edges are those that a rank-maximal matching may contain.
    """
    first_left, first_right = left[preferred], right[preferred]
    paired = maximum_matching(first_left, first_right)
    hit = np.zeros(len(left), bool)
    hit[preferred] = paired

    sizes = int(left.max(initial=0)) + 1, int(right.max(initial=0)) + 1
    spare_left = _find_spare_nodes(first_left, first_right, paired, *sizes)[left]
    spare_right = _find_spare_nodes(first_right, first_left, paired, *sizes[::-1])[right]
    return hit, np.where(preferred, spare_left | spare_right, spare_left & spare_right)


def maximum_matching(left: Array, right: Array) -> Array:
    """Return a mask of the edges of a maximum matching."""
    chosen: Array = (np.bincount(left)[left] == 1) & (np.bincount(right)[right] == 1)
    (edges,) = (~chosen).nonzero()
    # If a node has only one edge, some maximum matching contains it. This decides most other edges.
    for side, other in (left, right), (right, left), (left, right), (right, left):
        if not len(edges):
            break
        single = edges[np.bincount(side[edges])[side[edges]] == 1]
        taken, first = np.unique(other[single], return_index=True)
        chosen[single[first]] = True
        is_free = np.ones(other.max() + 1, bool)
        is_free[taken] = False
        edges = edges[is_free[other[edges]]]
    if len(edges):
        chosen[edges] = _match_by_flow(left[edges], right[edges])
    return chosen


def _match_by_flow(left: Array, right: Array) -> Array:
    """Find a maximum matching as a maximum flow.

    scipy's function for bipartite matching takes exponential time on long chains of close events.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    source, sink = 0, 1
    left = np.unique(left, return_inverse=True)[1] + 2
    right = np.unique(right, return_inverse=True)[1] + left.max() + 1
    nodes = right.max() + 1
    starts, ends = np.arange(2, right.min()), np.arange(right.min(), nodes)
    tails = np.concatenate([np.full(len(starts), source), left, ends], dtype=np.int32)
    heads = np.concatenate([starts, right, np.full(len(ends), sink)], dtype=np.int32)
    graph = csr_array((np.ones(len(tails), np.int32), (tails, heads)), shape=(nodes, nodes))
    chosen: Array = maximum_flow(graph, source, sink, method="dinic").flow[left, right] > 0
    return chosen


def _find_spare_nodes(
    side: Array, other: Array, paired: Array, size: int, other_size: int
) -> Array:
    """Mark the nodes of one side that an alternating path reaches from an unpaired node."""
    spare = np.ones(size, bool)
    spare[side[paired]] = False
    if not spare[side].any():
        return spare
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    partner = np.zeros(other_size, np.int32)
    partner[other[paired]] = side[paired]
    # One extra node stands for all unpaired ones, so that one search is enough.
    tails = np.where(spare[side], size, side)[~paired].astype(np.int32)
    heads = partner[other[~paired]]
    graph = csr_array((np.ones(len(tails)), (tails, heads)), shape=(size + 1,) * 2)
    spare[breadth_first_order(graph, size, return_predecessors=False)[1:]] = True
    return spare


class DynamicMatching:
    """A matching that stays maximum while the nodes of one side are added and removed.

    The nodes of the two sides must have different numbers. Each update needs one search for an
    augmenting path.
    """

    def __init__(self) -> None:
        self.neighbours: dict[int, set[int]] = defaultdict(set)
        self._partner: dict[int, int] = {}
        # No path through these nodes can succeed until a paired node is removed.
        self._dead_ends: set[int] = set()

    def add(self, node: int, neighbours: list[int]) -> int:
        """Add a node with its edges, and return the change in the number of pairs."""
        self.neighbours[node] = set(neighbours)
        for neighbour in neighbours:
            self.neighbours[neighbour].add(node)
        return self._augment(node, self._dead_ends)

    def remove(self, node: int) -> int:
        """Remove a node with its edges, and return the change in the number of pairs."""
        for neighbour in self.neighbours.pop(node):
            self.neighbours[neighbour].remove(node)
        if node not in self._partner:
            return 0
        unpaired = self._partner.pop(node)
        del self._partner[unpaired]
        self._dead_ends.clear()
        return self._augment(unpaired, set()) - 1

    def _augment(self, start: int, dead_ends: set[int]) -> bool:
        """Pair `start`, changing other pairs along a path if necessary.

        If that is impossible, return False and add the nodes that were tried to `dead_ends`.
        """
        neighbours, partner = self.neighbours, self._partner
        reached_from: dict[int, int] = {}
        queue = deque([start])
        while queue:
            node = queue.popleft()
            for other in neighbours[node].difference(dead_ends).difference(reached_from):
                reached_from[other] = node
                if other in partner:
                    queue.append(partner[other])
                    continue
                end: int | None = other
                while end is not None:
                    node = reached_from[end]
                    displaced = partner.get(node)
                    partner[node], partner[end] = end, node
                    end = displaced
                return True
        dead_ends.update(reached_from)
        return False
