"""Junk: screenshots, documents, accidents, and photos with nothing in focus."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stream_app.core.arrays import Floats, unit
from stream_app.models.craft.measures import Craft
from stream_app.models.craft.parameters import CRAFT

JUNK_PROMPTS = (
    (
        "a screenshot",
        "a screenshot of a phone app",
        "a screenshot of a chat",
        "a screenshot of a website",
        "a screenshot of a computer program",
    ),
    (
        "a photo of a receipt",
        "a photo of a printed document",
        "a scanned page of text",
        "a photo of a form or an invoice",
        "a whiteboard with notes",
    ),
    ("an accidental photo taken inside a pocket", "a blank dark blurry image", "a finger over the lens"),
)
PHOTO_PROMPTS = (
    "a photo",
    "a photo of a person",
    "a photo of a landscape",
    "a photo of an animal",
    "a photo of an object",
    "a photo of a building",
    "a photo of a street sign",
    "a photo of food",
    "a photo taken at night",
    "an abstract photo",
    "a painting",
)
_SCREENSHOT_NAME = re.compile(r"screen[ _-]?(shot|capture)", re.IGNORECASE)


class Margins(NamedTuple):
    """How much nearer a photo is to each kind of junk than to any kind of photo. Without text, nothing is known."""

    screenshot: float = -np.inf
    document: float = -np.inf
    accident: float = -np.inf


def margins(vectors: Floats, encode_text: Callable[[str], Floats]) -> list[Margins]:
    """The margins of SigLIP's image `vectors`."""
    directions = unit(vectors)

    def nearest(prompts: tuple[str, ...]) -> Floats:
        cosines: Floats = (directions @ unit(np.array([encode_text(each) for each in prompts])).T).max(1)
        return cosines

    junk = np.stack([nearest(prompts) for prompts in JUNK_PROMPTS], 1)
    return [Margins(*row) for row in (junk - nearest(PHOTO_PROMPTS)[:, None]).tolist()]


def junk_kind(craft: Craft, margin: Margins, name: str, has_camera: bool) -> str:
    """What kind of junk a file is, or "" for a photo. Darkness and paleness alone never make junk."""
    if not has_camera:
        is_drawn = craft.flatness > CRAFT.drawn_flatness and name.lower().endswith(".png")
        if _SCREENSHOT_NAME.search(name) or margin.screenshot + is_drawn * CRAFT.file_evidence > CRAFT.junk_margin:
            return "screenshot"
    shows_paper = craft.paper > CRAFT.paper_share
    if margin.document + shows_paper * CRAFT.paper_evidence > CRAFT.junk_margin:
        return "document"
    # The words alone also fit a climber's hand, or a face in the dark.
    if margin.accident > CRAFT.accident_margin and craft.focus < CRAFT.soft_focus:
        return "accident"
    if craft.focus >= CRAFT.blurred_focus:
        return ""
    if craft.edges > CRAFT.grainy_edges:
        return "accident"
    return "nothing in focus" if is_soft(craft) else ""


def is_soft(craft: Craft) -> bool:
    """Whether a photo is soft all over. Mist and dusk have little detail too, but what edges they have are crisp."""
    if craft.focus < CRAFT.hopeless_focus:
        return True
    return craft.focus < CRAFT.soft_focus and craft.edges < CRAFT.blurred_edges
