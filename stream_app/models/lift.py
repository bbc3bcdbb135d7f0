"""The lift of one group's rate over another's, with an interval whose unit is the user.

A rate is a ratio of two sums over users. Its variance comes from the delta method, on the log scale.
"""

import math
from typing import NamedTuple

CONFIDENCE = 0.95
FEWEST_USERS = 10  # An interval needs so many effective users in each group.
# The most that one user adds to a rate, so that a crawler can neither decide a comparison nor drown it.
MOST_ACTIONS = 100
MOST_IMAGES = 1000


class Sums(NamedTuple):
    """Sums over a group's users. They are whole numbers, so taking a user back leaves no residue."""

    actions: int = 0
    images: int = 0
    actions_squared: int = 0
    images_squared: int = 0
    products: int = 0

    @classmethod
    def of_user(cls, actions: int, images: int = 0) -> "Sums":
        """One user's part. Over a cap, both counts shrink together, which keeps the user's own rate.

        >>> Sums.of_user(400, 2000)[:2]
        (100, 500)
        """
        excess = max(1, actions / MOST_ACTIONS, images / MOST_IMAGES)
        actions = round(actions / excess)
        images = round(images / excess)
        return cls(actions, images, actions**2, images**2, actions * images)

    def plus(self, other: "Sums", sign: int = 1) -> "Sums":
        return Sums(*(own + sign * added for own, added in zip(self, other, strict=True)))

    @property
    def effective_users(self) -> float:
        """Kish's effective sample size: the number of equally active users whose actions would tell as much."""
        return self.actions**2 / self.actions_squared if self.actions else 0


class Estimate(NamedTuple):
    """The `rate` of a group that has this `share` of the users, with the `variance` of its logarithm."""

    rate: float | None
    variance: float
    share: float
    effective_users: float


class Lift(NamedTuple):
    """How much higher one rate is than another, where 0.1 is a tenth higher, with the ends of its interval."""

    value: float
    low: float
    high: float


def per_user(sums: Sums, share: float, all_users: int) -> Estimate:
    """Actions for each user. It divides by the group's share of `all_users`, and not by those seen in the group.

    A user who does nothing may never be seen, so a ranking that draws more users in would lower the plain mean.
    The group's size is then left to chance, which is why the variance is not taken about the mean.
    """
    rate = sums.actions / (share * all_users) if all_users else None
    variance = 1 / sums.effective_users if sums.actions else math.inf
    return Estimate(rate, variance, share, sums.effective_users)


def per_image(sums: Sums, share: float) -> Estimate:
    """Actions for each image shown."""
    if not sums.actions:
        return Estimate(0.0 if sums.images else None, math.inf, share, 0)
    rate = sums.actions / sums.images
    residuals = sums.actions_squared - 2 * rate * sums.products + rate**2 * sums.images_squared
    return Estimate(rate, max(0, residuals) / sums.actions**2, share, sums.effective_users)


def lift(treated: Estimate, control: Estimate) -> Lift | None:
    """The lift of `treated` over `control`, or `None` while there is too little to tell."""
    from scipy.special import stdtrit  # It is slow to load, and most libraries never hold anyone out.

    fewest = min(treated.effective_users, control.effective_users)
    if fewest < FEWEST_USERS or not treated.rate or not control.rate:
        return None
    groups = treated, control
    # A small group that happens to have no heavy user looks steadier than it is, so none gets less than the pooled.
    pooled = sum(group.share**2 * group.variance for group in groups)
    variance = sum(max(group.variance, pooled / group.share) for group in groups)
    margin = float(stdtrit(fewest - 1, (1 + CONFIDENCE) / 2)) * math.sqrt(variance)
    ratio = treated.rate / control.rate
    return Lift(ratio - 1, ratio * math.exp(-margin) - 1, ratio * math.exp(margin) - 1)
