"""Scores with one part of the model switched off. The only file here that knows the model's insides."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.evaluation.harness import Harness
from stream_app.models.taste.model import History, Model, Taste
from stream_app.taste.histories import history_of
from stream_app.users.activity import activity_of
from stream_app.users.people import profile_of

Ablation = Callable[[Model, History], Taste]


def without_shared(model: Model, own: History) -> Taste:
    blank = Model.blank(model.centre).shared
    return model.replace(shared=blank.replace(intercept=model.shared.intercept)).personalised(own)


def without_topics(model: Model, own: History) -> Taste:
    return model.without_topics().personalised(own)


def without_personal(model: Model, own: History) -> Taste:
    taste = model.personalised(own)
    return replace(taste, correction=replace(taste.correction, mean=np.zeros_like(taste.correction.mean)))


def without_change_points(model: Model, own: History) -> Taste:
    return model.personalised(own._replace(times=np.zeros_like(own.times)))


ABLATIONS: dict[str, Ablation] = {
    "No shared layer": without_shared,
    "No topics": without_topics,
    "No personal layer": without_personal,
    "No change points": without_change_points,
}


def ablated_scores(harness: Harness, user: str, ids: Sequence[str], ablation: Ablation) -> Floats:
    replica = harness.replica
    key, _ = profile_of(replica, harness.library.user_hash(user))
    own = history_of(replica, activity_of(harness.library, key), key, replica.model, newest=None)
    keys = np.array([replica.catalog.keys[id_] for id_ in ids])
    return harness.library.settings.scale.restore(harness.scorer.standard_scores(ablation(replica.model, own), keys))
