"""Random operations, partial learning and restarts, against a simple model of the facts."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from stream_app import events
from stream_app.queries import listings
from stream_app.queries.recommendations import recommendations
from tests.rig import Rig, clustered

USERS, IMAGES = ["ann", "bob", "7"], ["a", "b", "c", "d", "007"]
VECTORS = dict(zip(IMAGES, map(events.pack_vector, clustered(len(IMAGES), 1, width=8)), strict=True))

users, images = st.sampled_from(USERS), st.sampled_from(IMAGES)


class Library(RuleBasedStateMachine):
    """Each event has a later time than the last, so the model need only apply them in order."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.rig = Rig(Path(self.folder.name), partitions=2)
        self.ratings, self.live, self.hidden, self.sent = {user: {} for user in USERS}, set(), set(), []

    def send(self, kind, **fields):
        self.sent.append(kind(**fields, time=len(self.sent) + 1))
        self.rig.publish(self.sent[-1])

    @rule(user=users, given=st.dictionaries(images, st.integers(1, 5), min_size=1))
    def rate(self, user, given):
        for image, rating in given.items():
            self.send(events.Rated, user=user, image=image, rating=float(rating))
        self.ratings[user] |= given

    @rule(user=users, image=images)
    def delete_rating(self, user, image):
        self.send(events.RatingDeleted, user=user, image=image)
        self.ratings[user].pop(image, None)

    @rule(user=users)
    def erase_user(self, user):
        self.send(events.UserErased, user=user)
        self.ratings[user].clear()

    @rule(added=st.lists(images, min_size=1))
    def add_images(self, added):
        for image in added:
            self.send(events.ImageAdded, id=image, vector=VECTORS[image])
        self.live.update(added)

    @rule(image=images)
    def delete_image(self, image):
        self.send(events.ImageDeleted, id=image)
        self.live.discard(image)

    @rule(image=images, hidden=st.booleans())
    def hide(self, image, hidden):
        self.send(events.ImageLabelled, id=image, hidden=hidden)
        (self.hidden.add if hidden else self.hidden.discard)(image)

    @precondition(lambda self: self.sent)
    @rule(data=st.data())
    def send_old_events_again(self, data):
        self.rig.publish(*data.draw(st.lists(st.sampled_from(self.sent), min_size=1)))

    @rule(which=st.integers(0, 2), count=st.integers(1, 4))
    def let_one_learner_go_a_little_way(self, which, count):
        learner = self.rig.learners[which]
        learner.learn(self.rig.log.read(learner.partition, learner.checkpoint.offset, count, timeout=0))
        learner.idle()

    @rule()
    def take_an_m_step(self):
        self.rig.fitter.step()

    @rule()
    def restart(self):
        self.rig.__exit__()
        self.rig = Rig(Path(self.folder.name), partitions=2)

    @rule()
    def compare(self):
        self.rig.learn()
        assert {user: self.rig.ratings(user) for user in USERS} == self.ratings
        progress = self.rig.progress()
        assert progress.images == len(self.live)
        assert progress.ratings + progress.pending == sum(map(len, self.ratings.values()))
        for user, own in self.ratings.items():
            summary = listings.user_summary(self.rig.replica, user)
            assert sum(summary.topic_counts) == summary.ratings == len(own) - summary.pending
            page = recommendations(self.rig.scorer, user, len(IMAGES)).results
            assert {each.image for each in page} == self.live - self.hidden - own.keys()
            assert np.isfinite([each.score for each in page]).all()

    def teardown(self):
        try:
            self.compare()
        finally:
            self.rig.__exit__()
            self.folder.cleanup()


TestLibrary = Library.TestCase
TestLibrary.settings = settings(max_examples=40, stateful_step_count=30)
