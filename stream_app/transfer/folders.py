"""The photo folders as an archive holds them: their exclusions, and a sample of files to recognize each by."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path

from stream_app.catalog.tables import IMAGES, RESTORED_FOLDERS, SOURCES, WATCHES
from stream_app.core.folders import FolderRestored, SampleFile
from stream_app.storage.store import Store

# A bound on the size of a folder's fact, and on the files that are hashed to recognize it.
SAMPLE_SIZE = 256


def folder_facts(store: Store) -> Iterator[FolderRestored]:
    """The watched folders for an archive, and those of earlier archives that have not been found yet."""
    yield from (folder for folder in RESTORED_FOLDERS.scan(store).values() if not folder.is_found)
    watches = {Path(os.fsdecode(watch.path)): watch for watch in WATCHES.scan(store).values()}
    sources = SOURCES.scan(store) if watches else {}
    lost = {key for key, image in IMAGES.read(store, sources).items() if image.lost}
    for folder, watch in watches.items():
        start = os.fsencode(str(folder).rstrip(os.sep) + os.sep)
        files = {
            key: SampleFile(source.path.removeprefix(start), source.size, source.digest)
            for key, source in sources.items()
            if source.path.startswith(start)
        }
        patterns = (each for above in (folder, *folder.parents) if above in watches for each in watches[above].excluded)
        sample = _sample([files[key] for key in sorted(files.keys() - lost or files)])
        yield FolderRestored(path=watch.path, excluded=tuple(dict.fromkeys(patterns)), sample=sample)


def _sample(files: Sequence[SampleFile]) -> tuple[SampleFile, ...]:
    """Takes files from each subfolder in turn, so that a subfolder is recognized by itself."""
    by_folder = defaultdict(list)
    for file in files:
        by_folder[file.path.rpartition(os.fsencode(os.sep))[0]].append(file)
    in_turn = chain.from_iterable(zip_longest(*by_folder.values()))
    return tuple(islice((file for file in in_turn if file), SAMPLE_SIZE))
