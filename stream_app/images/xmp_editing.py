"""The changing of an XMP packet's stars and keywords, and the putting of a packet into a picture."""

import threading
from collections.abc import Iterable, Sequence

from lxml import etree

from stream_app.core.errors import InvalidInputError
from stream_app.images import xmp
from stream_app.images.xmp import NAMESPACES, Element

_EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
  <rdf:Description rdf:about=""/>
 </rdf:RDF>
</x:xmpmeta>""".encode()
_WRAPPER = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n{}\n<?xpacket end="w"?>\n'
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"

_exiv2_lock = threading.Lock()  # Its XMP parser has global state.


class Packet:
    """An XMP packet that is being changed.

    It is edited as XML, so all else in it stays as it is. Exiv2's data model would drop empty items from an editor's
    lists, and rename namespaces.
    """

    def __init__(self, content: bytes = b"") -> None:
        is_padded = content.rstrip().endswith(b"\0") and b"\0" not in content[:4]
        content = content.rstrip(b"\0 \t\r\n") if is_padded else content
        self._root = xmp.parse(_EMPTY if xmp.is_blank(content) else content)
        rdf = next(self._root.iter(_tag("rdf:RDF")), None)
        if rdf is None or self._root.getroottree().docinfo.internalDTD:
            raise InvalidInputError("it is XML, but not XMP; save its metadata again")
        if not xmp.descriptions(self._root):
            etree.SubElement(rdf, _tag("rdf:Description"), {_tag("rdf:about"): ""})
        self._original = self.content()

    @property
    def is_changed(self) -> bool:
        return self.content() != self._original

    @property
    def root(self) -> Element:
        return self._root

    @property
    def keywords(self) -> list[str]:
        return [item.text or "" for item in xmp.keyword_items(self._root)]

    def content(self) -> bytes:
        return _WRAPPER.format(etree.tostring(self._root, encoding="unicode")).encode()

    def set(self, name: str, value: object) -> None:
        """Gives a simple property a value, wherever it stands. `None` removes it."""
        is_present = False
        for description in xmp.descriptions(self._root):
            for key in [key for key in description.attrib if xmp.name_of(key) == name]:
                is_present = True
                if value is None:
                    del description.attrib[key]
                else:
                    description.set(key, str(value))
            for child in [child for child in description if xmp.name_of(child.tag) == name]:
                is_present = True
                if value is None:
                    description.remove(child)
                else:
                    child.clear(keep_tail=True)  # type: ignore[call-arg]
                    child.text = str(value)
        if value is not None and not is_present:
            xmp.descriptions(self._root)[0].set(_tag(name), str(value))

    def add_keywords(self, keywords: Iterable[str]) -> None:
        """Adds keywords to the plain list, and to each tree of them that the packet has."""
        wanted = list(keywords)
        for name in "dc:subject", *filter(self._property, xmp.KEYWORD_TREES):
            for keyword in wanted:
                if keyword not in (item.text for item in xmp.keyword_items(self._root, name)):
                    _append(self._list(name, "rdf:Bag"), "rdf:li").text = keyword

    def remove_keywords(self, keywords: Iterable[str]) -> None:
        unwanted = set(keywords)
        for item in (
            each for name in ("dc:subject", *xmp.KEYWORD_TREES) for each in xmp.keyword_items(self._root, name)
        ):
            if item.text in unwanted and (items := item.getparent()) is not None:
                items.remove(item)

    def fill_in(self, name: str, texts: Sequence[str]) -> None:
        """Gives a list of Dublin Core these texts, unless it has any."""
        if name == "dc:subject":
            self.add_keywords([] if self.keywords else texts)
        elif not self._property(name):
            items = self._list(name, "rdf:Seq" if name == "dc:creator" else "rdf:Alt")
            for text in texts if name == "dc:creator" else texts[:1]:
                item = _append(items, "rdf:li")
                item.text = text
                item.attrib.update({} if name == "dc:creator" else {_LANGUAGE: "x-default"})

    def _property(self, name: str) -> list[Element]:
        return [child for each in xmp.descriptions(self._root) for child in each if xmp.name_of(child.tag) == name]

    def _list(self, name: str, kind: str) -> Element:
        first = xmp.descriptions(self._root)[0]
        subject = next(iter(self._property(name)), None)
        if subject is None:
            subject = _append(first, name)
            subject.text = str(first.attrib.pop(subject.tag, ""))
        items = subject.find("*")
        if items is None:
            lone = (subject.text or "").strip()  # Some programs write one keyword without its list.
            subject.text = None
            items = _append(subject, kind)
            if lone:
                _append(items, "rdf:li").text = lone
        return items


def embedded(picture: bytes, packet: bytes) -> bytes | None:
    """A picture's file with this packet in place of its own, or `None` if its format cannot be written, as HEIC."""
    import exiv2

    with _exiv2_lock:
        exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
        try:
            if exiv2.ImageFactory.getType(picture) == exiv2.ImageType.none:
                return None
            image = exiv2.ImageFactory.open(picture)
            if image.checkMode(exiv2.MetadataId.Xmp) != exiv2.AccessMode.ReadWrite:
                return None
            image.readMetadata()
            image.setXmpPacket(packet.decode())
            image.writeXmpFromPacket(True)
            image.writeMetadata()
            return bytes(image.data())
        except exiv2.Exiv2Error as error:
            raise InvalidInputError(f"XMP cannot be put inside it ({error.message}); use its sidecar") from error


def _append(parent: Element, name: str) -> Element:
    """A new last child, on a line of its own: darktable finds no keywords in `a.xmp` without the space between."""
    if not len(parent):
        parent.text = parent.text or "\n"
    child = etree.SubElement(parent, _tag(name))
    child.tail = "\n"
    return child


def _tag(name: str) -> str:
    prefix, _, local = name.partition(":")
    etree.register_namespace(prefix, NAMESPACES[prefix])
    return f"{{{NAMESPACES[prefix]}}}{local}"
