"""Random operations, wrong clocks, disorder, retries, restarts and restores, against a simple model of the facts.

The model knows the true order in which things were done, which the library must work out from the times alone.
"""

import itertools
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from stream_app.core import clock, events
from stream_app.core.versions import RECENT
from stream_app.queries import listings
from stream_app.queries.recommendations import recommendations
from stream_app.state.authors import hashes_of
from tests.rig import Rig, clustered

HOUR = 3600 * clock.SECOND
ACCOUNTS, VISITORS, SESSIONS = ["ann", "7"], ["anon", "9" * 4200], ["s", "t"]
IMAGES = ["a", "b", "007", 'é"\n' * 1300]
LISTS = {"selected": True, "rejected": False, "withdrawn": None}
VECTORS = dict(zip(IMAGES, map(events.pack_vector, clustered(len(IMAGES), 1, width=8)), strict=True))

users, images = st.sampled_from(ACCOUNTS + VISITORS), st.sampled_from(IMAGES)
verdicts = st.sampled_from([True, False, None])
senders = st.sampled_from(["no time", "right clock", "an hour ahead", "three hours ahead", "slow delivery"])


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch, self.patch, self.generations = tempfile.TemporaryDirectory(), pytest.MonkeyPatch(), 0
        self.now, self.turns, self.clock_was_set = 1_000_000 * HOUR // 2, itertools.count(), False
        self.patch.setattr(clock, "stamp", self.tick)
        self.values = {}  # what is written -> its turn and its value
        self.erased, self.account_of, self.repeatable, self.in_transit = {}, {}, [], []

    @initialize(partitions=st.integers(1, 2))
    def open(self, partitions):
        self.partitions = partitions
        self.rig = self.new_library()

    def new_library(self):
        self.generations += 1
        self.folder = Path(self.scratch.name) / str(self.generations)
        self.folder.mkdir()
        self.patch.setattr(
            "stream_app.state.library.secrets.token_bytes", lambda size: bytes([self.generations]) * size
        )
        return Rig(self.folder, partitions=self.partitions)

    def tick(self):
        self.now += 1000
        return self.now

    def do(self, sender, changes, kind, **fields):
        turn, time = next(self.turns), self.tick()
        time += {"an hour ahead": HOUR + 1, "three hours ahead": 3 * HOUR + 2}.get(sender, 0)
        event = kind(**fields, time=time, arrived=self.now)
        self.values |= {name: (turn, value) for name, value in changes.items()}
        # After a clock has been set, nothing can tell a slow event from a new one.
        if sender == "slow delivery" and not self.clock_was_set:
            self.in_transit.append(event)
        else:
            self.deliver(event)
        if sender != "no time":
            self.repeatable.append(event)

    def session_of(self, name):
        """An account has one session at a time, which its erasure ends. The others have no author."""
        return f"{name}:{self.erased.get(name)}" if name in ACCOUNTS else name

    def deliver(self, event):
        if isinstance(event, events.Selected) and ":" in event.session:
            author, *aliases = hashes_of(self.rig.library, event.session.partition(":")[0])
            event = event.replace(author=author, aliases=aliases)
        self.rig.publish(event.replace(arrived=self.tick()))
        if getattr(event, "user", None) in self.account_of:  # It is in the account's order only once it is passed on.
            self.rig.learn()

    @rule(sender=senders, user=users, image=images, rating=st.sampled_from([1.0, 2.0, 5.0]))
    def rate(self, sender, user, image, rating):
        account = self.account_of.get(user, user)
        is_dropped = account != user and account in self.erased
        changes = {} if is_dropped else {("rating", account, image): rating}
        self.do(sender, changes, events.Rated, user=user, image=image, rating=rating)

    @rule(sender=senders, user=users, image=images)
    def delete_rating(self, sender, user, image):
        changes = {("rating", self.account_of.get(user, user), image): None}
        self.do(sender, changes, events.RatingDeleted, user=user, image=image)

    @rule(sender=senders, user=st.sampled_from(ACCOUNTS))
    def erase_user(self, sender, user):
        if user not in self.account_of.values():
            picks = {("picked", self.session_of(user), image): None for image in IMAGES}
            self.erased[user] = self.now
            self.repeatable = [each for each in self.repeatable if each.time > self.now - RECENT]
            self.do(sender, picks | {("rating", user, image): None for image in IMAGES}, events.UserErased, user=user)

    @precondition(lambda self: not self.clock_was_set)
    @rule(visitor=st.sampled_from(VISITORS), account=st.sampled_from(ACCOUNTS))
    def merge(self, visitor, account):
        if visitor not in self.account_of and account not in self.erased:
            self.deliver_the_rest()
            for image in IMAGES:
                theirs, own = self.values.pop(("rating", visitor, image), None), ("rating", account, image)
                if theirs and theirs[1] is not None:
                    self.values[own] = max(theirs, self.values.get(own, (-1,)))
            self.repeatable = [e for e in self.repeatable if getattr(e, "user", "") != visitor or hasattr(e, "rating")]
            self.account_of[visitor] = account
            self.do("right clock", {}, events.UserMerged, user=visitor, into=account)

    @rule(sender=senders, image=images)
    def add_image(self, sender, image):
        self.do(sender, {("live", image): True}, events.ImageAdded, id=image, vector=VECTORS[image])

    @rule(sender=senders, image=images)
    def delete_image(self, sender, image):
        self.do(sender, {("live", image): False}, events.ImageDeleted, id=image)

    @rule(sender=senders, image=images, hidden=st.booleans())
    def hide(self, sender, image, hidden):
        self.do(sender, {("hidden", image): hidden}, events.ImageLabelled, id=image, hidden=hidden)

    @rule(
        sender=senders, session=st.sampled_from(SESSIONS + ACCOUNTS), said=st.dictionaries(images, verdicts, min_size=1)
    )
    def select(self, sender, session, said):
        session = self.session_of(session)
        marks = {field: [each for each in said if said[each] is verdict] for field, verdict in LISTS.items()}
        search = {"session": session, "query": events.Query(image="a"), "page": events.Page(shown=IMAGES)}
        changes = {("picked", session, image): picked for image, picked in said.items()}
        self.do(sender, changes, events.Selected, **search, **marks)

    @precondition(lambda self: self.in_transit)
    @rule(data=st.data())
    def deliver_a_slow_event(self, data):
        self.deliver(self.in_transit.pop(data.draw(st.integers(0, len(self.in_transit) - 1))))

    def deliver_the_rest(self):
        while self.in_transit:
            self.deliver(self.in_transit.pop())

    @precondition(lambda self: self.repeatable)
    @rule(data=st.data())
    def send_old_events_again(self, data):
        for event in data.draw(st.lists(st.sampled_from(self.repeatable), min_size=1, max_size=5)):
            self.deliver(event)

    @rule(step=st.sampled_from([-2 * HOUR, 720 * HOUR, -720 * HOUR]))
    def set_the_clock(self, step):
        self.deliver_the_rest()
        self.now, self.clock_was_set = self.now + step + 3, True

    @rule(which=st.integers(0, 2), count=st.integers(1, 4))
    def let_one_learner_go_a_little_way(self, which, count):
        learner = self.rig.learners[which % len(self.rig.learners)]
        learner.learn(self.rig.log.read(learner.partition, learner.checkpoint.offset, count, timeout=0))
        learner.idle()

    @rule()
    def take_an_m_step(self):
        self.rig.m_step.step()

    @rule()
    def restart(self):
        self.rig.__exit__()
        self.rig = Rig(self.folder, partitions=self.partitions)

    @rule(twice=st.booleans())
    def move_to_another_library(self, twice):
        self.rig.learn()
        before, archive = self.answers(), self.rig.export()
        self.rig.__exit__()
        self.rig = self.new_library()
        for _ in range(1 + twice):
            self.rig.restore(archive)
        assert self.answers() == before

    def answers(self):
        ratings = [listings.ratings(self.rig.replica, user, None, 100) for user in ACCOUNTS + VISITORS]
        shown, hidden = (listings.images(self.rig.replica, None, 100, True, hidden=each) for each in (False, True))
        return ratings, shown, hidden, self.rig.codes()

    def standing(self, *kind):
        own = {name[len(kind) :]: value for name, (_, value) in self.values.items() if name[: len(kind)] == kind}
        return {name: value for name, value in own.items() if value}

    @rule()
    def compare(self):
        self.deliver_the_rest()
        self.rig.learn()
        shown = {image for (image,) in self.standing("live").keys() - self.standing("hidden").keys()}
        for user in ACCOUNTS + VISITORS:
            own = {image: value for (image,), value in self.standing("rating", self.account_of.get(user, user)).items()}
            assert self.rig.ratings(user) == own
            summary = listings.user_summary(self.rig.replica, user)
            assert sum(summary.topic_counts) == summary.ratings == len(own) - summary.pending
            page = recommendations(self.rig.scorer, user, len(IMAGES)).results
            assert {each.image for each in page} == shown - own.keys()
            assert np.isfinite([each.score for each in page]).all()
        progress = self.rig.progress()
        assert (progress.images, progress.dead_letters) == (len(self.standing("live")), 0)
        assert progress.ratings + progress.pending == len(self.standing("rating"))
        picks = Counter(image for _, image in self.standing("picked") if image in shown)
        assert sum(map(Counter, self.rig.codes().values()), Counter()) == picks

    def teardown(self):
        try:
            if hasattr(self, "rig"):
                with self.rig:
                    self.compare()
        finally:
            self.patch.undo()
            self.scratch.cleanup()


TestLibrary = Library.TestCase
TestLibrary.pytestmark = [pytest.mark.faults]
TestLibrary.settings = settings(max_examples=60, stateful_step_count=40)
