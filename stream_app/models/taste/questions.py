"""Active learning: the images whose ratings would teach the most about a user's taste."""

import numpy as np

from stream_app.core.arrays import Floats


def most_telling(covariance: Floats, noise: Floats, count: int) -> list[int]:
    """The images whose ratings would take the most from the summed variance of all scores, chosen greedily.

    `covariance` (images, images) is that of the user's scores, and `noise` (images,) what a rating adds to it.

    >>> alike = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    >>> most_telling(alike, np.full(3, 0.1), 2)
    [0, 2]
    """
    chosen: list[int] = []
    for _ in range(min(count, len(noise))):
        rating_variance = covariance.diagonal() + noise
        gains = np.einsum("ij,ij->i", covariance, covariance) / rating_variance
        gains[chosen] = -1
        best = int(gains.argmax())
        chosen.append(best)
        covariance = covariance - np.outer(covariance[best], covariance[best] / rating_variance[best])
    return chosen
