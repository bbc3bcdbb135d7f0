"""The caches, previews, wastebaskets and snapshots that programs and file servers keep among photos."""

import fnmatch
import re
from collections.abc import Collection
from pathlib import Path

from stream_app.photos import apple

_FOLDERS = (
    # Hidden ones: .Trashes, .thumbnails, .dtrash (digiKam), .zfs, .snapshots, .stversions (Syncthing), .@__thumb (QNAP)
    ".*",
    # Synology, QNAP, NetApp and other file servers
    *("@eaDir", "#recycle", "#snapshot", "@sharesnap", "@tmp", "@SynologyDrive", "@SynoResource"),
    *("@Recycle", "@Recently-Snapshot", "@__thumb", "@Transcode", "~snapshot", "@GMT-????.??.??-*"),
    *("Network Trash Folder", "Temporary Items", "DfsrPrivate"),
    # Operating systems and their backups
    *("$RECYCLE.BIN", "RECYCLER", "System Volume Information", "FileHistory", "lost+found", "LOST.DIR"),
    *("__MACOSX", "Backups.backupdb", "*.app", "timeshift-btrfs"),
    # Nextcloud and ownCloud
    *("files_trashbin", "files_versions", "appdata_oc*"),
    # Lightroom, Capture One, darktable, Apple's programs, Luminar and ACDSee
    *("*.lrdata", "*.lrcat-data", "*.lrprev", "Adobe Camera Raw Cache", "CaptureOne", "mipmaps-*.d"),
    *("iPod Photo Cache", "*.imovielibrary", "*.fcpbundle", "*.theater", "PreviewCache", "[[]Originals]"),
    # Cameras' thumbnails of their videos
    *("THMBNL", "AVCHDTN"),
)
_FILES = (
    ".*",
    # Unfinished downloads, and the backups that editors and exiftool leave
    *("*.tmp", "*.part", "*.partial", "*.crdownload", "*.!sync", "*.bak", "*~", "*.*_original", "~syncthing~*"),
    # Thumbnails and previews
    *("*.thm", "*.lrprev", "*.cop", "*.cot", "*.cof", "SYNOPHOTO_THUMB*", "SYNOFILE_THUMB*", "AlbumArt_{*"),
)
# Folders with everyday names, which are not photos beside a file or folder that tells whose they are.
_BESIDE = {
    ".cosessiondb": {"trash"},
    ".cocatalogdb": {"cache", "adjustments"},
    ".luminar": {"cache", "cachedocuments", "backups"},
    "encoded-video": {"thumbs"},  # Immich
}
# Google Takeout's. In other languages, each photo's JSON tells.
_BINS = {"trash", "bin"}
# Libraries in which only the imported files are photos. The rest is made from these.
_BUNDLES = (*apple.LIBRARIES, ".cocatalog")
_ORIGINALS = {"originals", "masters"}
_CACHE_MARKS = {"CACHEDIR.TAG"}

_is_other_folder = re.compile("|".join(map(fnmatch.translate, _FOLDERS)), re.IGNORECASE).match
_is_other_file = re.compile("|".join(map(fnmatch.translate, _FILES)), re.IGNORECASE).match
# Eyeful's own uploads and thumbnails, should its data folder lie among the photos.
_is_named_by_digest = re.compile(r"[0-9a-f]{64}(-small|-large)?").fullmatch


def photo_folders(place: Path, folders: Collection[str], files: Collection[str]) -> list[str]:
    """Those of the folders in a place that may hold photos.

    >>> photo_folders(Path("Photos Library.photoslibrary"), ["originals", "resources"], [])
    ['originals']
    """
    if not folders or _CACHE_MARKS.intersection(files):
        return []
    if _is_bundle(place):
        return [name for name in folders if name.lower() in _ORIGINALS]
    names = [name.lower() for name in (*folders, *files)]
    owned = {own for mark, owns in _BESIDE.items() if any(name.endswith(mark) for name in names) for own in owns}
    owned |= _BINS if place.parent.name == "Takeout" else set()
    return [name for name in folders if not _is_other_folder(name) and name.lower() not in owned]


def photo_files(place: Path, files: Collection[str]) -> list[str]:
    """Those of the files in a place that may be photos or their sidecars."""
    if _is_bundle(place) or _CACHE_MARKS.intersection(files):
        return []
    return [name for name in files if not (_is_other_file(name) or _is_named_by_digest(name))]


def is_not_a_photo(below: Path) -> bool:
    """Whether the names alone show that a path below a photo folder is no photo."""
    return any(map(_is_other_folder, below.parts))


def _is_bundle(place: Path) -> bool:
    # Lightroom's cloud library has a folder for each account, and the originals in that.
    return place.name.lower().endswith(_BUNDLES) or place.parent.name.lower().endswith(".lrlibrary")
