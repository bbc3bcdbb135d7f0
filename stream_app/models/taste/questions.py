"""Which images a user should rate, so that the most is learned about their taste."""

import numpy as np

from stream_app.core.arrays import Floats


def most_telling(covariance: Floats, noise: Floats, count: int) -> list[int]:
    """Greedily, the images whose ratings would take the most from the summed variance of all the scores.

    `covariance` (images, images) is that of the user's scores, and `noise` (images,) what a rating adds to it.

    >>> alike = np.array([[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    >>> most_telling(alike, np.full(3, 0.1), 2)
    [0, 2]
    """
    chosen: list[int] = []
    for _ in range(min(count, len(noise))):
        surprise = covariance.diagonal() + noise
        gains = np.einsum("ij,ij->i", covariance, covariance) / surprise
        gains[chosen] = -1
        chosen.append(best := int(gains.argmax()))
        covariance = covariance - np.outer(covariance[best], covariance[best] / surprise[best])
    return chosen
