"""The boxes that AVIF and JPEG XL files are made of (ISO 14496-12)."""

from collections.abc import Iterator


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """The type and content of each box in a row of boxes. The last one may be cut short."""
    while len(data) >= 8:
        size = int.from_bytes(data[:4]) or len(data)
        header = 8
        if size == 1:
            size = int.from_bytes(data[8:16])
            header = 16
        if size < header:
            return
        yield bytes(data[4:8]), data[header:size]
        data = data[size:]


def primary_properties(avif: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The properties of an AVIF's main image. A gain map in the same file has other colours."""
    meta = _box(memoryview(avif), b"meta")[4:]
    primary = int.from_bytes(_box(meta, b"pitm")[4:])
    properties = dict(enumerate(boxes(_box(_box(meta, b"iprp"), b"ipco")), start=1))
    table = _box(_box(meta, b"iprp"), b"ipma")
    if len(table) < 8:
        return
    id_bytes = 4 if table[0] else 2
    index_bytes = 2 if table[3] & 1 else 1
    rows = table[8:]
    while len(rows) > id_bytes:
        end = id_bytes + 1 + rows[id_bytes] * index_bytes
        if int.from_bytes(rows[:id_bytes]) == primary:
            for start in range(id_bytes + 1, end, index_bytes):
                # The top bit says whether the property is essential.
                index = int.from_bytes(rows[start : start + index_bytes]) % 2 ** (8 * index_bytes - 1)
                if index in properties:
                    yield properties[index]
        rows = rows[end:]


def _box(data: memoryview, wanted: bytes) -> memoryview:
    return next((content for kind, content in boxes(data) if kind == wanted), memoryview(b""))
