"""The reading of an XMP packet: its stars, flags, keywords and capture time."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from lxml import etree

from stream_app.core.errors import InvalidInputError
from stream_app.core.photos import PICKED, REJECTED, FileStars

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpDM": "http://ns.adobe.com/xmp/1.0/DynamicMedia/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "darktable": "http://darktable.sf.net/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "photomechanic": "http://ns.camerabits.com/photomechanic/1.0/",
    "eyeful": "urn:eyeful:xmp:1/",
}
PICK_KEYWORD = "Eyeful pick"
PREDICTION_KEYWORD = re.compile(r"Eyeful predicted ([1-5]) stars")
# Lightroom's and digiKam's trees of keywords. An editor that finds one of these ignores the plain list.
KEYWORD_TREES = ("lr:hierarchicalSubject", "digiKam:TagsList")

# Lightroom's, digiKam's and Photo Mechanic's flags.
_PICKS = {("xmpDM:pick", "1"), ("xmpDM:good", "true"), ("digiKam:PickLabel", "3"), ("photomechanic:Tagged", "true")}
_REJECTS = {("xmpDM:pick", "-1"), ("xmpDM:good", "false"), ("digiKam:PickLabel", "1")}
JUDGMENTS = {"xmp:Rating", "xmp:RatingPercent", "acdsee:rating", "MicrosoftPhoto:Rating"} | {name for name, _ in _PICKS}
# Programs differ on the slash at the end.
_PREFIXES = {uri.rstrip("/#"): prefix for prefix, uri in NAMESPACES.items()}
# Text in another encoding, a prefix that is not declared, and padding after the end.
_HARMLESS = {"ERR_INVALID_ENCODING", "ERR_INVALID_CHAR", "NS_ERR_UNDEFINED_NAMESPACE", "ERR_DOCUMENT_END"}

Element = etree._Element


def parse(packet: bytes) -> Element:
    """The root of a packet that is sound XML."""
    try:
        return etree.fromstring(packet, etree.XMLParser(resolve_entities=False, strip_cdata=False))
    except etree.XMLSyntaxError as error:
        raise InvalidInputError(f"its XMP is damaged ({error.msg}); save its metadata again") from error


def parse_leniently(packet: bytes) -> Element:
    """The root of a packet whose faults, if any, hide no property. It is for reading, and not for writing back."""
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    root: Element | None = None
    with suppress(etree.XMLSyntaxError):
        root = etree.fromstring(packet.lstrip(), parser)
    return root if root is not None and {each.type_name for each in parser.error_log} <= _HARMLESS else parse(packet)


def is_blank(packet: bytes) -> bool:
    return not packet.strip(b"\0 \t\r\n\xef\xbb\xbf")


def name_of(tag: object) -> str:
    """An element's or attribute's name with its usual prefix, whichever one the file has chosen.

    >>> name_of("{http://ns.adobe.com/xap/1.0/}Rating")
    'xmp:Rating'
    """
    uri, _, local = str(tag).removeprefix("{").rpartition("}")
    prefix = _PREFIXES.get(uri.rstrip("/#"))
    return f"{prefix}:{local}" if prefix else str(tag)


def descriptions(root: Element) -> list[Element]:
    """The elements that describe the photo itself. Deeper ones describe its history, or its ingredients."""
    rdf = next((each for each in root.iter("*") if name_of(each.tag) == "rdf:RDF"), None)
    return [root] if rdf is None else list(rdf.iterchildren("*"))


def properties(root: Element) -> dict[str, str]:
    """The photo's simple properties, by name."""
    found: dict[str, str] = {}
    for description in descriptions(root):
        children = [(child.tag, _value(child)) for child in description.iterchildren("*")]
        for tag, value in *description.items(), *children:
            if value.strip():
                found.setdefault(name_of(tag), str(value).strip())
    return found


def keyword_items(root: Element, name: str = "dc:subject") -> list[Element]:
    subjects = (child for each in descriptions(root) for child in each if name_of(child.tag) == name)
    return [item for subject in subjects for item in subject.iterfind("*/*")]


def persons_keywords(root: Element) -> list[str]:
    """The keywords without Eyeful's own, or those that darktable gives by itself, as in "darktable|format|jpg"."""
    paths = [(item.text or "").split("|") for item in keyword_items(root, KEYWORD_TREES[0])]
    automatic = {part for path in paths if path[0] == "darktable" for part in path}
    automatic -= {part for path in paths if path[0] != "darktable" for part in path}
    keywords = ((item.text or "").strip() for item in keyword_items(root))
    return [
        each for each in keywords if each not in {"", PICK_KEYWORD, *automatic} and not PREDICTION_KEYWORD.match(each)
    ]


def taken_in(packet: bytes) -> float | None:
    """The capture time in a packet, in seconds on the camera's clock. A date without a time is none."""
    found = {} if is_blank(packet) else properties(parse_leniently(packet))
    for name in "exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate":
        with suppress(ValueError):
            # darktable writes the date with colons, as EXIF does.
            if len(text := re.sub(r"^(\d{4}):(\d\d):", r"\1-\2-", found.get(name, ""))) > len("2024-06-30"):
                return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
    return None


def stars_in(root: Element) -> FileStars:
    """What a packet says."""
    found = properties(root)
    flags = {(name, value.lower()) for name, value in found.items()}
    # An export may drop a namespace that it does not know, and a person may tidy the keywords away, so both tell.
    keywords = [match[1] for item in keyword_items(root) if (match := PREDICTION_KEYWORD.fullmatch(item.text or ""))]
    copied = found.get("eyeful:CopiedRating")
    written = copied or found.get("eyeful:PredictedRating") or next(iter(keywords), None)
    return FileStars(
        rating=REJECTED if flags & _REJECTS else _rating(found),
        flag=PICKED if flags & _PICKS else 0,
        written=_stars(written) if written else None,
        predicted=bool(written and not copied),
        from_darktable=any(name.startswith("darktable:") for name in found),
    )


def from_percent(percent: float) -> int:
    """The stars for one of Windows's percentages.

    >>> [from_percent(each) for each in (0, 1, 25, 50, 75, 99)]
    [0, 1, 2, 3, 4, 5]
    """
    return round(min(percent, 100) / 25) + 1 if percent > 0 else 0


def _value(element: Element) -> str:
    """A property's text. One with qualifiers has it in `rdf:value`, and a few programs make a list of one."""
    inner = (each for each in element.iter("*") if name_of(each.tag) in ("rdf:value", "rdf:li"))
    return next(inner, element).text or ""


def _rating(found: dict[str, str]) -> int | None:
    text = found.get("xmp:Rating") or found.get("acdsee:rating")
    if text:
        return _stars(text)
    percent = found.get("MicrosoftPhoto:Rating") or found.get("xmp:RatingPercent") or ""
    return from_percent(float(percent)) if percent.isdecimal() else None


def _stars(text: str) -> int:
    with suppress(ValueError):
        stars = float(text.replace(",", "."))
        if REJECTED <= stars <= 5:
            return REJECTED if stars < 0 else int(stars + 0.5)
    raise InvalidInputError(f"its XMP rating is {text[:20]!r}; give it stars from -1 to 5")
