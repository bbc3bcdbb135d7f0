"""The texts that give an encoder a sense of taste. `directions` turns them into vectors."""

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

# The words that a taste is described in, each with the text that stands for it. They are set against `PLAIN`.
PLAIN = "a photo"
WORDS = {
    "animals": "a photo of an animal",
    "birds": "a photo of a bird",
    "people": "a photo of a person",
    "portraits": "a photo of a face",
    "children": "a photo of a child",
    "flowers": "a photo of flowers",
    "trees": "a photo of a forest",
    "mountains": "a photo of mountains",
    "water": "a photo of the sea or a lake",
    "beaches": "a photo of a beach",
    "skies": "a photo of the sky",
    "sunsets": "a photo of a sunset",
    "snow": "a photo of snow",
    "countryside": "a photo of a meadow",
    "buildings": "a photo of a building",
    "streets": "a photo of a street",
    "interiors": "a photo of a room indoors",
    "vehicles": "a photo of a vehicle",
    "food": "a photo of food",
    "everyday objects": "a photo of a household object",
    "drawings": "a drawing or a painting",
    "abstract": "an abstract pattern",
    "close-up": "a macro close-up photo",
    "wide views": "a wide panoramic view",
    "night": "a photo taken at night",
    "colourful": "a vivid colourful photo",
    "black and white": "a black and white photo",
    "minimal": "a simple minimalist photo",
    "calm": "a calm peaceful photo",
    "dramatic": "a dramatic intense photo",
    "cheerful": "a happy cheerful photo",
    "gloomy": "a sad gloomy photo",
}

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
