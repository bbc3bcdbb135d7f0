"""The base of every event, model and stored row."""

from typing import Any, Self

import msgspec


class Record(msgspec.Struct, frozen=True, gc=False):
    """Plain data that does not change once it is made."""

    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


class CompactRecord(Record, frozen=True, array_like=True):
    """A record that is stored without its field names, so a new field goes last and has a default."""
