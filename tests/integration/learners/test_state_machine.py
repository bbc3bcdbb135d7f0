"""Random operations, wrong clocks, disorder, retries, restarts and restores, against a simple model of the facts.

The model replays what was done in its true order, which the library must work out from the times alone.
"""

import itertools
import tempfile
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from stream_app.core import clock, events
from stream_app.core.interactions import APPROVALS
from stream_app.core.spelling import composed
from stream_app.feed.recommendations import recommendations
from stream_app.ranking import listings
from stream_app.taste import audiences
from stream_app.transfer.personal_data import personal_data
from stream_app.users.people import People
from tests.rig import Rig, clustered

HOUR = 3600 * clock.SECOND
USERS, SESSIONS = ["ann", "zoë", "7", "9" * 4200], ["s", "t"]
IMAGES = ["a", "007", 'é"\n' * 1300]
LISTS = {"selected": True, "rejected": False, "withdrawn": None}
VECTORS = dict(zip(IMAGES, map(events.pack_vector, clustered(len(IMAGES), 1, width=8)), strict=True))
AHEAD = {"an hour ahead": HOUR + 1, "three hours ahead": 3 * HOUR + 2}


def in_both_forms(ids):
    return st.builds(unicodedata.normalize, st.sampled_from(["NFC", "NFD"]), st.sampled_from(ids))


users, images = in_both_forms(USERS), in_both_forms(IMAGES)
kinds = st.sampled_from(["shown", "click", "like", "purchase", "dislike"])
verdicts = st.sampled_from([True, False, None])
senders = st.sampled_from(["no time", "right clock", "the same time", "the same time", "slow delivery", *AHEAD])


class Model:
    """The facts after some events, each of which is applied in its turn. Among equal turns, the order is `tie`'s."""

    def __init__(self, history):
        self.merged, self.cut_off, self.values = {}, set(), {}
        self.actions = defaultdict(list)  # account -> (turn, image, kind, stars, is_deletion), in order
        self.sessions, self.marks = defaultdict(set), defaultdict(dict)
        for turn, event in sorted(history, key=lambda each: (each[0], self.tie(each[1]))):
            self.apply(turn, event)

    @staticmethod
    def tie(event):
        match event:
            case events.UserMerged():
                return (0,)
            case events.Rated():
                return 1, "rating", event.rating
            case events.Interacted():
                return 1, event.interaction
            case events.ImageLabelled():
                return (2 + event.hidden,)
            case events.UserErased():
                return (9,)
        return (2 + isinstance(event, events.ImageDeleted),)

    def account(self, user):
        return self.account(self.merged[user]) if user in self.merged else user

    def leads_to(self, user, other):
        return user == other or (user in self.merged and self.leads_to(self.merged[user], other))

    def apply(self, turn, event):
        user = composed(getattr(event, "user", None) or "")
        match event:
            case events.Rated() | events.Interacted() | events.RatingDeleted() if user not in self.cut_off:
                self.act(self.account(user), (turn, self.tie(event)), event)
            case events.UserMerged() if not (self.leads_to(into := composed(event.into), user) or into in self.cut_off):
                self.cut_off.discard(user)
                self.merged[user] = into
                self.actions[self.account(user)] += self.undeleted(user)
                del self.actions[user]
                self.sessions[self.account(user)] |= self.sessions.pop(user, set())
            case events.UserErased():
                self.erase(user)
            case events.ImageAdded() | events.ImageDeleted():
                self.values["live", composed(event.id)] = isinstance(event, events.ImageAdded)
                self.values |= {("added", composed(event.id)): True} if isinstance(event, events.ImageAdded) else {}
            case events.ImageLabelled():
                self.values["hidden", composed(event.id)] = event.hidden
            case events.Selected() if user not in self.cut_off:
                self.sessions[self.account(user)].add(event.session)
                for image, picked in event.said.items():
                    mark = turn, [*LISTS.values()].index(picked)
                    self.marks[event.session][composed(image)] = max(
                        mark, self.marks[event.session].get(composed(image), mark)
                    )

    def act(self, account, turn, event):
        """A deletion also takes what a later merge brings from before it, but not if it comes with that merge."""
        kind = getattr(event, "interaction", None) or "rating"
        is_deletion = isinstance(event, events.RatingDeleted)
        self.actions[account].append((turn, composed(event.image), kind, getattr(event, "rating", None), is_deletion))

    def erase(self, user):
        self.cut_off.discard(user)
        if account := self.merged.pop(user, None):
            self.merged |= {each: account for each, into in self.merged.items() if into == user}
            return
        self.cut_off |= {each for each in self.merged if self.account(each) == user}
        self.actions.pop(user, None)
        for session in self.sessions.pop(user, ()):
            self.marks.pop(session, None)

    def undeleted(self, account):
        deletions = [each for each in self.actions[account] if each[4]]
        return [
            (turn, image, kind, stars, False)
            for turn, image, kind, stars, is_deletion in sorted(self.actions[account], key=lambda each: each[0])
            if not is_deletion
            and not any(d[0] > turn and d[1] == image and d[2] in ("rating", kind) for d in deletions)
        ]

    def done_by(self, user):
        """For each image, the kinds that have not been taken back, each with its stars, the latest last."""
        done = defaultdict(dict)
        for _, image, kind, stars, _ in [] if user in self.cut_off else self.undeleted(self.account(user)):
            done[image].pop(kind, None)
            done[image][kind] = stars
        return done

    def ratings(self, user):
        ratings = {}
        for image, done in self.done_by(user).items():
            opinions = [kind for kind in done if kind in (*APPROVALS, "dislike")]
            if "rating" in done or opinions:
                ratings[image] = done.get("rating") or (1 if opinions[-1] == "dislike" else 5)
        return ratings

    def images(self, state="added"):
        return {image for (name, image), value in self.values.items() if name == state and value}


class Library(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch, self.patch, self.generations = tempfile.TemporaryDirectory(), pytest.MonkeyPatch(), 0
        self.now, self.turns, self.clock_was_set = 1_000_000 * HOUR // 2, itertools.count(), False
        self.patch.setattr(clock, "stamp", self.tick)
        self.history, self.repeatable, self.in_transit = [], [], []
        self.last = None  # the turn and the time that the next event may share

    @initialize(partitions=st.integers(1, 2))
    def open(self, partitions):
        self.partitions = partitions
        self.rig = self.new_library()

    def new_library(self):
        self.generations += 1
        self.folder = Path(self.scratch.name) / str(self.generations)
        self.folder.mkdir()
        self.patch.setattr("stream_app.opening.secrets.token_bytes", lambda size: bytes([self.generations]) * size)
        return Rig(self.folder, partitions=self.partitions)

    def tick(self):
        self.now += 1000
        return self.now

    def do(self, sender, kind, **fields):
        if self.clock_was_set and sender != "no time":
            sender = "right clock"  # After that, nothing tells a slow event or a wrong clock from an old event.
        turn, time = self.last if sender == "the same time" and self.last else (next(self.turns), self.tick())
        self.last = None if sender in ("no time", *AHEAD) or kind is events.UserMerged else (turn, time)
        event = kind(**fields, time=time + AHEAD.get(sender, 0), arrived=time if sender == "no time" else self.tick())
        self.history.append((turn, event))
        if sender == "slow delivery":
            self.in_transit.append(event)
        else:
            self.deliver(event)
        if sender != "no time":
            self.repeatable.append(event)

    def deliver(self, event):
        if isinstance(event, events.Selected) and event.user:
            author, *aliases = People(self.rig.library).hashes_of(event.user)
            event = event.replace(author=author, aliases=aliases, user=None)
        self.rig.publish(event if event.is_untimed else event.replace(arrived=self.tick()))
        if self.clock_was_set or event.time > self.now:  # Only the order of learning tells where such a one belongs.
            self.rig.learn()

    def forget_retries_from_wrong_clocks(self):
        """Such a retry is known only by the value that it wrote, which a merge or an archive may leave behind."""
        self.repeatable = [each for each in self.repeatable if each.time <= each.arrived and not self.clock_was_set]

    @rule(sender=senders, user=users, image=images, rating=st.sampled_from([1.0, 2.0, 5.0]))
    def rate(self, sender, user, image, rating):
        self.do(sender, events.Rated, user=user, image=image, rating=rating)

    @rule(sender=senders, user=users, image=images, kind=kinds)
    def interact(self, sender, user, image, kind):
        self.do(sender, events.Interacted, user=user, image=image, interaction=kind)

    @rule(sender=senders, user=users, image=images, kind=st.none() | kinds)
    def take_back(self, sender, user, image, kind):
        self.do(sender, events.RatingDeleted, user=user, image=image, interaction=kind)

    @rule(sender=senders.filter(lambda each: each not in ("slow delivery", "the same time")), user=users)
    def erase_user(self, sender, user):
        if self.clock_was_set and composed(user) in Model(self.history).merged:
            return  # As for a merge, nothing tells which of the times that lie in the future are before it.
        self.deliver_the_rest(events.UserMerged)  # What an erasure has destroyed, a late merge cannot save.
        if any(isinstance(event, events.UserMerged) for _, event in self.history):
            self.rig.learn()
            self.forget_retries_from_wrong_clocks()
        self.do(sender, events.UserErased, user=user)
        self.last = None

    @precondition(lambda self: not self.clock_was_set)
    @rule(sender=senders, user=users, into=users)
    def merge(self, sender, user, into):
        if composed(user) != composed(into):
            self.forget_retries_from_wrong_clocks()
            is_after_erasure = any(isinstance(event, events.UserErased) for _, event in self.history)
            self.do("right clock" if is_after_erasure else sender, events.UserMerged, user=user, into=into)
            if is_after_erasure:
                self.rig.learn()

    @rule(sender=senders, image=images)
    def add_image(self, sender, image):
        self.do(sender, events.ImageAdded, id=image, vector=VECTORS[composed(image)])

    @rule(sender=senders, image=images)
    def delete_image(self, sender, image):
        self.do(sender, events.ImageDeleted, id=image)

    @rule(sender=senders, image=images, hidden=st.booleans())
    def hide(self, sender, image, hidden):
        self.do(sender, events.ImageLabelled, id=image, hidden=hidden)

    @rule(sender=senders, owner=st.sampled_from(SESSIONS) | users, image=images, verdict=verdicts)
    def select(self, sender, owner, image, verdict):
        """A user opens a session for each selection. The sessions without a user go on."""
        user = None if owner in SESSIONS else owner
        search = {"query": events.Query(image="a"), "page": events.Page(shown=IMAGES), "user": user}
        marks = {field: [image] * (verdict is each) for field, each in LISTS.items()}
        self.do(sender, events.Selected, session=str(len(self.history)) if user else owner, **search, **marks)

    @precondition(lambda self: self.in_transit)
    @rule(data=st.data())
    def deliver_a_slow_event(self, data):
        self.deliver(self.in_transit.pop(data.draw(st.integers(0, len(self.in_transit) - 1))))

    def deliver_the_rest(self, kind=object):
        for event in [each for each in reversed(self.in_transit) if isinstance(each, kind)]:
            self.in_transit.remove(event)
            self.deliver(event)

    @precondition(lambda self: self.repeatable)
    @rule(data=st.data())
    def send_old_events_again(self, data):
        for event in data.draw(st.lists(st.sampled_from(self.repeatable), min_size=1, max_size=5)):
            self.deliver(event)

    @precondition(lambda self: not self.clock_was_set)
    @rule(step=st.sampled_from([-2 * HOUR, 720 * HOUR, -720 * HOUR]))
    def set_the_clock(self, step):
        self.deliver_the_rest()
        self.rig.learn()
        self.forget_retries_from_wrong_clocks()
        self.now, self.clock_was_set, self.last = self.now + step + 3, True, None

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
        self.forget_retries_from_wrong_clocks()
        assert self.answers() == before

    def answers(self):
        people = [personal_data(self.rig.replica, user).replace(topics=[], history=[]) for user in USERS]
        shown, hidden = (listings.images(self.rig.replica, None, 100, True, hidden=each) for each in (False, True))
        return people, shown, hidden, self.rig.codes()

    @rule()
    def compare(self):
        self.deliver_the_rest()
        self.rig.learn()
        model = Model(self.history)
        shown = model.images("live") - model.images("hidden")
        for user in USERS:
            own, done = model.ratings(user), model.done_by(user)
            assert {composed(image): rating for image, rating in self.rig.ratings(user).items()} == own
            held = personal_data(self.rig.replica, user)
            interactions = {(image, kind) for image in done for kind in done[image] if kind != "rating"}
            assert {(composed(each.image), each.type) for each in held.interactions} == interactions
            sessions = set() if user in model.cut_off else model.sessions[model.account(user)]
            assert {each.session for each in held.searches} == sessions
            summary = audiences.user_summary(self.rig.replica, user)
            assert sum(summary.topic_counts) == summary.ratings == len(own.keys() & model.images())
            page = recommendations(self.rig.scorer, user, len(IMAGES)).results
            assert shown - done.keys() <= {composed(each.image) for each in page} <= shown - own.keys()
            assert np.isfinite([each.score for each in page]).all()
        progress = self.rig.progress()
        assert (progress.images, progress.dead_letters) == (len(model.images("live")), 0)
        accounts = [user for user in USERS if user not in model.merged]
        assert progress.ratings == sum(len(model.ratings(user).keys() & model.images()) for user in accounts)
        picked = {composed(image) for code in self.rig.codes().values() for image in code}
        marks = {image for said in model.marks.values() for image, (_, verdict) in said.items() if not verdict}
        assert picked == marks & shown

    def teardown(self):
        try:
            if hasattr(self, "rig"):
                with self.rig:
                    self.compare()
        finally:
            self.patch.undo()
            self.scratch.cleanup()


def test_a_few_seeded_histories_end_as_the_model_does():
    run_state_machine_as_test(
        Library, settings=settings(max_examples=15, stateful_step_count=40, phases=[Phase.generate])
    )


@pytest.mark.faults
def test_many_histories_end_as_the_model_does():
    run_state_machine_as_test(Library, settings=settings(max_examples=150, phases=[Phase.generate]))
