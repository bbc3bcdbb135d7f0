"""Agglomerative clustering, for a person's interests and a shoot's scenes."""

import numpy as np
import scipy  # Its parts are loaded on first use.

from stream_app.core.arrays import Floats, Keys


def average_linkage(distances: Floats, limit: float) -> Keys:
    """Each item's cluster, numbered from 0 by their first items. Those whose mean distance is within the limit join.

    SciPy's `fcluster` would spend longer on checking the tree than `linkage` does on making it.

    >>> places = np.array([0.0, 5, 1])
    >>> average_linkage(abs(places[:, None] - places), 2).tolist()
    [0, 1, 0]
    """
    count = len(distances)
    roots = list(range(2 * count))
    if count > 1:
        pairs = np.maximum(distances[np.less.outer(np.arange(count), np.arange(count))], 0)
        tree = scipy.cluster.hierarchy.linkage(pairs, "average")
        joins = tree[tree[:, 2] <= limit, :2].astype(int).tolist()
        for joined, (left, right) in reversed([*enumerate(joins, count)]):
            roots[left] = roots[right] = roots[joined]
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(root, len(numbers)) for root in roots[:count]], np.int64)
