"""The reading of new and changed photos: from their files to the events that add them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from stream_app.core.errors import UnreadableImageError
from stream_app.core.events import Event, ImageAdded, pack_vector
from stream_app.core.versions import just_now
from stream_app.encoders.encoder import Encoder
from stream_app.images.decoding import decode
from stream_app.images.uploads import digest
from stream_app.photos.descriptions import with_sidecar_time
from stream_app.photos.files import File
from stream_app.photos.folders import Photo, Skip
from stream_app.photos.identity import Identifier, Reading
from stream_app.photos.indexed_files import source_of
from stream_app.photos.likeness import fingerprint_of_picture
from stream_app.photos.shots import shot_of, side_for


class PhotoReader:
    """The decoder and encoder of photos. It tries a file that cannot be decoded only once, until that changes."""

    def __init__(self, encoder: Encoder, skip: Skip) -> None:
        self._encoder = encoder
        self._skip = skip
        self._undecodable: dict[Path, File] = {}

    def is_hopeless(self, photo: Photo) -> bool:
        return all(self._undecodable.get(file.path) == file for file in (photo.file, *photo.twins))

    def read(self, photo: Photo) -> Reading | None:
        """A photo from its own file or, if that is broken, from its twin's."""
        try:
            content = photo.path.read_bytes()
            image = decode(content, side=side_for(self._encoder), name=photo.id)
        except OSError as error:
            self._skip(photo.path, error.strerror or str(error))
            return None
        except UnreadableImageError as error:
            self._undecodable[photo.path] = photo.file
            self._skip(photo.path, str(error))
            return self.read(photo.by_its_twin()) if photo.twins else None
        vector = self._encoder.encode_image(image)
        shot = with_sidecar_time(shot_of(image, content, photo.id, self._encoder, vector), photo)
        source = source_of(photo.file, digest(content))
        return Reading(
            photo, source, vector, shot, fingerprint_of_picture(image, shot.taken), image.width / image.height
        )


def additions(identifier: Identifier, readings: Iterable[tuple[Photo, Reading]]) -> Iterator[Event]:
    """The events that add photos. `readings` has each as it was listed, and as it was read."""
    for listed, new in readings:
        vector = pack_vector(new.vector)
        added = ImageAdded(
            id=new.photo.id, vector=vector, source=new.source, aspect=new.aspect, shot=new.shot, **just_now()
        )
        placing, concealing = identifier.place(new, [new.photo.id, listed.id])
        yield from (*placing, added, *concealing)
