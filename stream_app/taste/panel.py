"""The panel: a bounded sample of raters, whose ratings the M step learns the factors from."""

from typing import NamedTuple

import numpy as np

from stream_app.library.library import Library
from stream_app.models.taste.factors import Panel
from stream_app.models.taste.parameters import TASTE
from stream_app.models.taste.statistics import Contributions
from stream_app.taste.tables import PROFILES, Profile
from stream_app.users.roster import sample_raters
from stream_app.users.tables import CONTRIBUTIONS


class PanelMember(NamedTuple):
    """A rater's contributions, as of this version of their profile."""

    version: int
    contributions: Contributions


class PanelReader:
    """A copy of the panel's contributions. It reads a member again only when their profile has changed."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._members: dict[int, PanelMember] = {}

    def read(self, random: np.random.Generator) -> Panel:
        """The panel as it is now, chosen from its last members and a fresh sample of raters."""
        candidates = {*self._members, *sample_raters(self._library, TASTE.panel_raters, random)}
        # Profiles are read first, so that a commit in between leaves a member out of date, to be read again.
        chosen = _chosen(PROFILES.read(self._library.store, candidates))
        self._members = {user: self._member(user, profile) for user, profile in chosen.items()}
        own = [member.contributions for member in self._members.values()]
        raters = np.repeat(np.arange(len(own)), [len(each.images) for each in own])
        images = np.concatenate([np.zeros(0, np.int64), *(each.images for each in own)])
        return Panel(raters, images, np.concatenate([np.zeros(0), *(each.targets for each in own)]))

    def _member(self, user: int, profile: Profile) -> PanelMember:
        member = self._members.get(user)
        if member and member.version == profile.version:
            return member
        rows = CONTRIBUTIONS.scan(self._library.store, [user])
        return PanelMember(profile.version, Contributions.unpack([image for _, image in rows], list(rows.values())))


def _chosen(profiles: dict[int, Profile]) -> dict[int, Profile]:
    """The users that fit the panel, in the order of a hash, so that it settles on one uniform sample."""
    chosen: dict[int, Profile] = {}
    room = TASTE.panel_ratings
    for user in sorted(profiles, key=lambda user: user * 2_654_435_761 % 2**32):
        ratings = profiles[user].ratings
        if TASTE.member_ratings <= ratings <= room and len(chosen) < TASTE.panel_raters:
            chosen[user] = profiles[user]
            room -= ratings
    return chosen
