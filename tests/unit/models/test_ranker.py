import numpy as np

from stream_app.models.feed import ranker


def examples(weights, count, random):
    for _ in range(count):
        signals = random.standard_normal((400, len(weights))).astype(np.float32)
        liked = np.argmax(signals @ weights + random.gumbel(size=400), keepdims=True)
        yield ranker.example(signals, liked, ranker.mix(10, 0), ranker.DEFAULT_WEIGHTS, random)


def test_it_finds_the_weights_that_made_the_likes_from_a_sample_of_the_other_candidates():
    random = np.random.default_rng(0)
    weights = random.uniform(0, 1, len(ranker.SIGNALS))
    found = ranker.signal_weights(ranker.fitted(list(examples(weights, 600, random))), ranker.mix(10, 0))
    assert np.corrcoef(found, weights)[0, 1] > 0.95


def test_one_example_hardly_moves_it():
    random = np.random.default_rng(0)
    found = ranker.fitted(list(examples(np.zeros(len(ranker.SIGNALS)), 1, random)))
    assert abs(found - ranker.DEFAULT_WEIGHTS).mean() < 0.25
