"""Interactions: what a user has done with an image, short of giving it stars."""

from typing import Literal, get_args

from stream_app.core.scale import Scale

Interaction = Literal["shown", "click", "like", "save", "download", "purchase", "dislike", "keep"]

INTERACTIONS: tuple[Interaction, ...] = get_args(Interaction)
APPROVALS: tuple[Interaction, ...] = ("like", "save", "download", "purchase")
"""The interactions that say "I like this", from the weakest to the strongest."""


def implied_rating(interaction: Interaction, scale: Scale) -> float | None:
    """The rating that the taste model learns from an interaction, if any.

    >>> [implied_rating(each, Scale(1, 5)) for each in ("shown", "click", "save", "dislike")]
    [None, None, 5, 1]
    """
    if interaction in APPROVALS:
        return scale.high
    if interaction == "dislike" or (interaction == "shown" and scale.likes):
        return scale.low
    return None
