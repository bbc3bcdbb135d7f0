"""The base of every event, model and stored row."""

from typing import Any, Self

import msgspec


class Record(msgspec.Struct, frozen=True, gc=False):
    """Plain data that does not change once it is made."""

    def but(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)
