"""The originals in a Photos, iPhoto or Aperture library that are hidden or deleted. Only its database tells which."""

import sqlite3
from contextlib import closing
from functools import lru_cache
from pathlib import Path

from stream_app.core.disk import sqlite_uri
from stream_app.core.errors import InvalidInputError
from stream_app.core.spelling import composed
from stream_app.photos.files import File, file_at
from stream_app.photos.scope import shot_name

LIBRARIES = (".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", "iphoto library")
# From macOS 10.15 on, the names of an asset's files begin with its UUID.
UUID_LENGTH = 36

_DATABASE = "database/Photos.sqlite"
# Those of earlier Photos, and of iPhoto '11 and Aperture 3. All of them have the tables RKMaster and RKVersion.
_OLDER_DATABASES = (
    "database/photos.db",
    "database/apdb/Library.apdb",
    "database/Library.apdb",
    "Database/apdb/Library.apdb",
    "Database/Library.apdb",
)
_PRIVATE_MASTERS = """
    SELECT imagePath FROM RKMaster
    WHERE imagePath IS NOT NULL
    AND (isInTrash OR uuid IN (SELECT masterUuid FROM RKVersion WHERE isHidden OR isInTrash))
"""


class NoDatabaseError(InvalidInputError):
    """A library has no database that could tell its hidden photos from the rest."""

    def __init__(self, originals: Path) -> None:
        super().__init__(
            "this library has no photos.db or Library.apdb to tell its hidden and deleted photos from the rest, so it "
            f"is left out; to read them all, add {originals} itself, or else pass --exclude"
        )
        self.database = originals.with_name("Database")


def without_private(place: Path, names: list[str], named: Path) -> list[str]:
    """The files of a folder, less those that a library above it has hidden or deleted.

    `named` is the folder that the user asked for. One inside a library is read even if that has no database.
    """
    originals = next((each for each in (place, *place.parents) if each.parent.name.lower().endswith(LIBRARIES)), None)
    if originals is None or not names:
        return names
    library = originals.parent
    database = file_at(library / _DATABASE)
    if database or (originals.name == "originals" and library.suffix.lower() == ".photoslibrary"):
        private = _private(database, _journal(database)) if database else frozenset()
        return [name for name in names if name[:UUID_LENGTH].upper() not in private]
    database = next(filter(None, (file_at(library / name) for name in _OLDER_DATABASES)), None)
    if database:
        private = _private(database, _journal(database))
        return [name for name in names if _shot((place / name).relative_to(originals).as_posix()) not in private]
    if named.is_relative_to(originals):
        return names
    raise NoDatabaseError(originals)


def _journal(database: File) -> File | None:
    return file_at(Path(f"{database.path.resolve()}-wal"))


def _shot(path: str) -> str:
    """What the files of one shot have in common, as a hidden JPEG's RAW is a master of its own."""
    return shot_name(composed(path))


@lru_cache(maxsize=8)
def _private(database: File, journal: File | None) -> frozenset[str]:
    """The UUIDs or, in an older library, the shots.

    The `journal` is part of the cache's key, as a recent change is only there.
    """
    try:
        with closing(sqlite3.connect(f"{sqlite_uri(database.path.absolute())}?mode=ro", uri=True)) as connection:
            if database.path.name != Path(_DATABASE).name:
                return frozenset(_shot(path) for (path,) in connection.execute(_PRIVATE_MASTERS))
            is_recent = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'ZASSET'").fetchone()
            table = "ZASSET" if is_recent else "ZGENERICASSET"
            rows = connection.execute(f"SELECT upper(ZUUID) FROM {table} WHERE ZHIDDEN OR ZTRASHEDSTATE")
            return frozenset(uuid for (uuid,) in rows)
    except sqlite3.Error as error:
        raise InvalidInputError(
            f"{database.path.name}, which tells the hidden photos from the rest, cannot be read ({error}); "
            "close the library's program and let this user open it, or pass --exclude"
        ) from error
