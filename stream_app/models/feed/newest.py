"""The users who gave the newest likes. Examples from them show what counts now, at the site's own pace."""

import numpy as np

from stream_app.core.arrays import Keys, distinct, is_among
from stream_app.models.feed.parameters import FEED

MOST_LIKES = 5000


class NewestLikers:
    """The users and the times of the newest likes that have been seen, from which users are drawn in turn."""

    def __init__(self) -> None:
        self._likes = np.zeros((2, 0), np.int64)
        self._drawn = np.zeros(0, np.int64)

    def add(self, users: Keys, seconds: Keys) -> None:
        likes = np.concatenate([self._likes, [users, seconds]], axis=1)
        self._likes = likes[:, np.argsort(likes[1], kind="stable")[-MOST_LIKES:]]

    def forget(self, users: Keys) -> None:
        self._likes = self._likes[:, ~np.isin(self._likes[0], users)]
        self._drawn = np.setdiff1d(self._drawn, users)

    def drawn(self, likes: float, window: int, random: np.random.Generator) -> tuple[int, int] | None:
        """One of these users and the second from which likes are the newest, among so many `likes` in all.

        It gives none so often that each user has about one place in a `window` of examples.
        """
        users, seconds = self._likes[:, -1 - round(FEED.newest_share * likes) :]
        users = distinct(users)
        if random.random() >= len(users) / window:
            return None
        is_drawn = is_among(users, self._drawn)
        is_drawn &= not is_drawn.all()
        user = int(random.choice(users[~is_drawn]))
        self._drawn = np.append(users[is_drawn], user)
        return user, int(seconds[0])
