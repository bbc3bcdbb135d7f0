"""The images that an imported table may name: the library's, and those whose vectors come with the table."""

from collections.abc import Collection, Iterable
from functools import cached_property

from eyeful import Client
from stream_app.transfer.tables.matching import Matches, match_images


class KnownImages:
    """The library is listed only for a table that has a name which is no id."""

    def __init__(self, client: Client, arriving: Iterable[str]) -> None:
        self._client = client
        self._unread_arriving = arriving
        self._found: set[str] = set()

    def __contains__(self, id_: str) -> bool:
        return id_ in self._found or id_ in self._files

    def match(self, names: Collection[str]) -> Matches:
        # A look-up also knows the former ids of moved photos, which no listing has.
        self._found.update(name for name, image in zip(names, self._client.look_up(names), strict=True) if image)
        matches = match_images(names, {} if self._found.issuperset(names) else self._files)
        for name in self._found:
            matches.ids.pop(name, None)
            matches.ambiguous.pop(name, None)
        return matches

    @cached_property
    def _files(self) -> dict[str, str | None]:
        images = [*self._client.images(), *self._client.images(hidden=True)]
        return dict.fromkeys(self._unread_arriving) | {image.id: image.path for image in images}
