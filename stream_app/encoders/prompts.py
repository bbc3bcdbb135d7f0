"""The texts that give an encoder a sense of taste. `directions` turns them into vectors."""

import re
from pathlib import Path

# Each pair is a direction, from a bad picture toward a good one. Two more were dropped for doing harm on Vessel.
APPEAL = (
    ("a good photo", "a bad photo"),
    ("a beautiful photo", "an ugly photo"),
    ("a stunning photograph", "a dull snapshot"),
    ("an award-winning photograph", "a careless amateur photo"),
    ("a pleasant picture", "an unpleasant picture"),
    ("a lovely scene", "a dreary scene"),
    ("a picture that I love", "a picture that I hate"),
    ("a masterpiece", "a worthless picture"),
    ("a photo with wonderful light", "a photo with poor light"),
    ("a captivating image", "a boring image"),
)

# The words that a taste is described in.
WORDS = tuple(re.split(", |\n", Path(__file__).with_name("subjects.txt").read_text("utf-8").strip()))
SUBJECT = "a photo of {}"

# Descriptions of screenshots, of documents, of accidents, and last of all that is a real photo.
KINDS = (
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
    (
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
    ),
)
