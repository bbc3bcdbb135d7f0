"""The compression of the log's messages and the journal's records, each of which SQLite writes twice."""

from zstandard import FRAME_HEADER, ZstdCompressor, ZstdDecompressor


def compressed(content: bytes) -> bytes:
    return ZstdCompressor(level=1, write_checksum=True).compress(content)


def decompressed(stored: bytes) -> bytes:
    """The content, which format 1 stored as it is. Raises `ZstdError` if it fails its checksum."""
    if not stored.startswith(FRAME_HEADER):
        return stored
    # Decompress as a stream, so that a corrupt size field cannot allocate gigabytes.
    return ZstdDecompressor().decompressobj().decompress(stored)
