"""The samples of raters whose histories an M step reads: the panel for the topics, and the users that it holds out."""

from collections.abc import Iterator

import numpy as np

from stream_app.catalog.replica import Replica
from stream_app.models.taste.model import History, Model
from stream_app.models.taste.online_em import HeldOutUser, held_out_count
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.statistics import Contributions
from stream_app.taste.histories import history_of
from stream_app.taste.tables import PROFILES
from stream_app.users.activity import Activities
from stream_app.users.roster import sample_raters
from stream_app.users.tables import CONTRIBUTIONS


class PanelReader:
    """The reader of those histories. It reads a user's rows again only when they have changed."""

    def __init__(self, replica: Replica) -> None:
        self.activities = Activities(replica.library)
        self._replica = replica
        self._library = replica.library
        self._members: list[int] = []

    def members(self, model: Model, random: np.random.Generator) -> Iterator[tuple[int, History]]:
        """The panel, chosen from its last members and a fresh sample.

        They go in the order of a hash, so that it settles on one uniform sample.
        """
        candidates = {*self._members, *sample_raters(self._library, TASTE.panel_raters, random)}
        profiles = PROFILES.read(self._library.store, candidates)
        self._members = []
        for user in sorted(profiles, key=lambda user: user * 2_654_435_761 % 2**32):
            if TASTE.member_ratings <= profiles[user].ratings <= TASTE.panel_ratings:
                self._members.append(user)
                yield user, self._history(user, profiles[user].edited, model, TASTE.placing_ratings)

    def held_out(self, model: Model, raters: int, random: np.random.Generator) -> dict[int, HeldOutUser]:
        """A fresh sample of the `raters`."""
        drawn = sample_raters(self._library, held_out_count(raters), random)
        held_out = {}
        for user, profile in PROFILES.read(self._library.store, drawn).items():
            if profile.ratings:
                rows = CONTRIBUTIONS.scan(self._library.store, [user])
                contributions = Contributions.unpack([image for _, image in rows], list(rows.values()))
                own = self._history(user, profile.edited, model, TASTE.held_out_ratings)
                held_out[user] = HeldOutUser(own, contributions)
        return held_out

    def _history(self, user: int, edited: int, model: Model, newest: int) -> History:
        return history_of(self._replica, self.activities.of(user, edited), user, model, newest)
