import numpy as np
import pytest

from stream_app.core.arrays import unit
from stream_app.models.retrieval.index import Index
from tests.rig import clustered


class Images:
    def __init__(self, vectors):
        self.vectors = unit(vectors - vectors.mean(axis=0)).astype(np.float32)

    def __len__(self):
        return len(self.vectors)

    def features(self, keys, centre):
        return self.vectors[keys]


def every_image(keys):
    return np.ones(len(keys), bool)


@pytest.mark.parametrize("width", [768, 2048, 4096])
def test_the_neighbours_of_wide_vectors_are_among_the_candidates(width):
    images = Images(clustered(40, 50, width=width))
    index = Index.build(images, np.zeros(width, np.float32), len(images))
    recalls = []
    for direction in images.vectors[::100]:
        nearest = np.argsort(-images.vectors @ direction)[:24]
        candidates = index.candidates(direction, 24, every_image, None, "image")
        assert len(candidates) < len(images) / 4
        recalls.append(np.isin(nearest, candidates).mean())
    assert np.mean(recalls) > 0.97
