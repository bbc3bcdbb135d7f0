"""The whole effect of a user's ratings on a score: through their personal layer, and through the shared one.

Layer 3 sees only what the shared layer leaves of a rating. In a small crowd that layer has learned much of the user's
taste from the user, and what it leaves can even have the opposite sign.
"""

from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, Keys, Mask
from stream_app.models.taste.model import History, Taste
from stream_app.models.taste.online_em import TasteSpace
from stream_app.models.taste.parameters import TASTE


class Parts(NamedTuple):
    """A score as what it owes to all raters but the user, to the user's topics, and to the user.

    `effects` has, for each rating, how far it moves the score beside one that was just as the prior expected.
    A rating `attracts` if a higher one would raise the score. Only such a rating reads as a reason: among several
    of one subject, some get a negative weight, which takes back what the others have counted twice.
    """

    shared: float
    topics: float
    personal: float
    effects: Floats
    attracts: Mask


def parts(taste: Taste, space: TasteSpace, image: Keys, history: History) -> Parts:
    """The parts of one image's score. They are exact without a crowd, and a linear estimate with one."""
    model = taste.model
    features = space.taste_features(image, model.centre)
    shared, topics, personal = (float(layer[0]) for layer in taste.layers(image, features))
    sensitivities = taste.sensitivities(image, features, history)[0]
    own_shared = 0.0

    rows = np.flatnonzero(history.given & np.isin(history.images, model.shared.rated))[-TASTE.traced_images :]
    if len(rows):
        traced = history.rows(rows)
        pulls = _pulls(taste, space, image, traced.images)
        on_image, on_rated = pulls[0], pulls[1:]
        sensitivities[rows] += on_image - sensitivities[rows] @ on_rated
        residuals = traced.ratings - model.shared.scores(traced.images, traced.features)
        # The shared layer was given the ratings without the user's offset.
        residuals -= residuals.sum() / (len(rows) + TASTE.offset_strength)
        own_shared = float(on_image @ np.linalg.solve(np.eye(len(rows)) - on_rated, residuals))

    expected = model.shared.expected(history.features) - model.cost_of(history.images, taste.flaws)
    effects = sensitivities * (history.ratings - expected)
    return Parts(shared - own_shared, topics, personal + own_shared, effects, attracts=sensitivities > 0)


def _pulls(taste: Taste, space: TasteSpace, image: Keys, own: Keys) -> Floats:
    """How far the shared scores of the image and of the user's `own` move with each of their ratings, (1 + own, own).

    That is the layer's posterior covariance over its noise. A sample of the other rated images stands for them all.
    """
    shared = taste.model.shared
    weight, effect, noise = shared.spread
    asked = np.concatenate([image, own])
    is_asked = np.isin(shared.rated, asked)
    others = np.flatnonzero(~is_asked)
    stride = 1 + len(others) // TASTE.traced_images
    rows = np.concatenate([np.flatnonzero(is_asked), others[::stride]])
    keys = np.concatenate([asked, shared.rated[rows]])
    features = space.taste_features(keys, taste.model.centre).astype(float)
    kernel = weight * features @ features.T + effect * (keys[:, None] == keys)

    errors = noise / shared.counts[rows].clip(min=1)
    errors = np.where(is_asked[rows], errors, (errors + effect) / stride - effect)
    size = len(asked)
    across = kernel[size:, :size]
    covariance = kernel[:size, :size] - across.T @ np.linalg.solve(kernel[size:, size:] + np.diag(errors), across)
    pulls: Floats = covariance[:, 1:] / noise
    return pulls
