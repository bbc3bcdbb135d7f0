"""The ledger's short way for usual events must store what its long way does."""

import random

import pytest

from stream_app.core import clock
from stream_app.core.events import Interacted, Rated, RatingDeleted, UserErased, UserExpired, UserMerged
from stream_app.core.scale import Scale
from stream_app.evaluation.harness import Harness
from stream_app.users import ledger
from stream_app.users.tables import ACTIVITY_GRAIN
from tests.rig import clustered

START = 1_800_000_000 * clock.SECOND
USERS = [f"user {number}" for number in range(12)]


def event(choices, now, scale):
    user, image = choices.choice(USERS), str(choices.randrange(8))  # The last two images never arrive.
    times = {"time": now + choices.randint(-3, 3) * ACTIVITY_GRAIN, "arrived": choices.choice([now, None])}
    rating = choices.choice([scale.low, scale.high])
    interaction = choices.choice(["like", "shown", "keep"])
    kinds = {
        Rated(user=user, image=image, rating=rating, **times): 20,
        Rated(user=user, image=image, rating=rating, imported=(rating,), time=START): 3,
        Interacted(user=user, image=image, interaction=interaction, **times): 20,
        RatingDeleted(user=user, image=image, **times): 8,
        UserErased(user=user, **times): 0.5,
        UserMerged(user=user, into=choices.choice([each for each in USERS if each != user]), **times): 0.5,
        UserExpired(user=user, active=now - choices.choice([0, 2 * ACTIVITY_GRAIN])): 0.5,
    }
    return choices.choices([*kinds], [*kinds.values()])[0]


def commits(monkeypatch, seed, scale):
    choices, made = random.Random(seed), []
    monkeypatch.setattr("stream_app.opening.secrets.token_bytes", bytes)
    monkeypatch.setattr(clock, "stamp", lambda: START)
    harness = Harness.in_memory(scale)
    harness.add(clustered(2, 3))

    def noted(*arguments, commit=harness.store.commit):
        made.append(arguments)
        commit(*arguments)

    harness.store.commit = noted
    for batch in range(8):
        now = START + 2 * batch * ACTIVITY_GRAIN
        monkeypatch.setattr(clock, "stamp", lambda now=now: now)
        harness.learn(*(event(choices, now, scale) for _ in range(40)))
    return [each for each in made if each[0] in harness.library.rating_partitions]


@pytest.mark.parametrize("scale", [Scale(1, 5), Scale.parse("likes")])
@pytest.mark.parametrize("seed", range(5))
def test_the_short_way_commits_what_the_long_way_does(monkeypatch, seed, scale):
    short = commits(monkeypatch, seed, scale)
    monkeypatch.setattr(ledger.RatingLedger, "_has_added_first", lambda *_: False)
    assert len(short) >= 8
    assert short == commits(monkeypatch, seed, scale)
