"""Whatever happens to ratings, and however often, the outcome is that of a clean history."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.core.events import ImageDeleted, Rated, RatingDeleted, UserErased
from stream_app.models.taste.statistics import Contributions, Statistics
from stream_app.taste import audiences
from stream_app.users.tables import CONTRIBUTIONS, RATINGS, USERS
from tests.rig import Rig, clustered

NAMES, IMAGES = ["ann", "bo", "cy"], ["0", "1", "2", "3"]
VECTORS = dict(zip(IMAGES, clustered(2, 2, width=8), strict=True))

users, images = st.sampled_from(NAMES), st.sampled_from(IMAGES)
rate = st.tuples(st.just("rate"), users, images, st.sampled_from([1, 2.5, 4, 5]))
steps = st.lists(
    st.one_of(
        rate,
        rate.map(tuple),
        st.tuples(st.just("retry"), st.integers(0, 100)),
        st.tuples(st.just("delete"), users, images),
        st.tuples(st.just("erase"), users),
        st.tuples(st.sampled_from(["arrive", "hide"]), images),
        st.tuples(st.sampled_from(["learn", "fit", "restart"])),
    ),
    min_size=10,
    max_size=40,
)


def play(rig, steps):
    """Returns the ratings that a history without retries leaves, and the images that have arrived."""
    clean, sent, arrived = {name: {} for name in NAMES}, [], set(IMAGES[:2])
    rig.add([VECTORS[image] for image in IMAGES[:2]], IMAGES[:2])
    for time, step in enumerate(steps):
        match step:
            case "rate", user, image, rating:
                clean[user][image] = rating
                sent.append(Rated(user=user, image=image, rating=rating, time=time))
                rig.publish(sent[-1])
            case "retry", which if sent:
                rig.publish(sent[which % len(sent)])
            case "delete", user, image:
                clean[user].pop(image, None)
                rig.publish(RatingDeleted(user=user, image=image, time=time))
            case "erase", user:
                clean[user].clear()
                rig.publish(UserErased(user=user, time=time))
            case "arrive", image:
                arrived.add(image)
                rig.add([VECTORS[image]], [image])
            case "hide", image:
                rig.publish(ImageDeleted(id=image, time=time))
            case ("learn",):
                rig.learn()
            case ("fit",):
                rig.settle()
            case ("restart",):
                rig.restart()
    rig.settle()
    return clean, arrived


@pytest.fixture(autouse=True, scope="module")
def so_few_ratings_make_a_model_and_save_statistics():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("stream_app.taste.m_step.STEP_PEOPLE", 1)
        patch.setattr("stream_app.core.privacy.STEP_PEOPLE", 1)
        patch.setattr("stream_app.taste.m_step.UNSAVED_ROWS", 10)
        yield


@given(steps, st.integers(1, 3))
@settings(max_examples=40)
def test_facts_and_statistics_are_those_of_the_surviving_ratings(steps, partitions):
    with tempfile.TemporaryDirectory() as folder, Rig(Path(folder), partitions=partitions) as rig:
        clean, arrived = play(rig, steps)

        assert {name: rig.ratings(name) for name in NAMES} == clean
        learned = {name: len(arrived & clean[name].keys()) for name in NAMES}
        status = rig.progress()
        assert status.users == sum(map(bool, clean.values()))
        assert status.ratings == sum(learned.values())
        assert status.pending == sum(map(len, clean.values())) - status.ratings

        expected = Statistics()
        for name in NAMES:
            user = USERS.get(rig.store, rig.library.user_hash(name))
            own = [user.key] if user else []
            rows = CONTRIBUTIONS.scan(rig.store, own)
            assert rows.keys() == {pair for pair, each in RATINGS.scan(rig.store, own).items() if each.value}
            contributions = Contributions.unpack([image for _, image in rows], list(rows.values()))
            counts = audiences.user_summary(rig.replica, name).topic_counts
            assert sum(counts) == learned[name]
            expected.add(contributions)

        rig.restart()
        rig.add([np.arange(8.0) - 4], ["calls for an M step"])
        rig.settle()
        summed, rated = rig.m_step.statistics, expected.rated()
        assert np.array_equal(summed.rated(), rated)
        assert np.array_equal(summed.moments[rated], expected.moments[rated])
        assert np.count_nonzero(summed.moments) == np.count_nonzero(expected.moments)
