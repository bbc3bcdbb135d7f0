"""The columns of a table beside the wanted ones."""

from collections.abc import Collection, Mapping, Sequence

from stream_app.transfer.tables.headers import ColumnFinder, Heading, folded


class OthersFinder(ColumnFinder):
    """A search that also picks every other column, as a last value of names with their cells.

    Those named in `unread` are not picked at all. One that is `unwanted` is never taken for a wanted column.
    """

    def __init__(
        self,
        columns: Sequence[Heading],
        names: Mapping[str, str],
        header: str | None = None,
        *,
        unread: Collection[str] = (),
        unwanted: Collection[str] = (),
    ) -> None:
        super().__init__(columns, names, header.split(",") if header else ())
        self._unread = unread
        self._unwanted = set(map(folded, unwanted))

    def positions(self, header: Sequence[object]) -> list[int | None]:
        wanted = super().positions(header)
        others = [position for position, name in enumerate(header) if name not in self._unread]
        return wanted + [position for position in others if position not in wanted]

    def pick(self, positions: Sequence[int | None], row: Sequence[object], header: Sequence[object]) -> list[object]:
        count = len(self.columns)
        others = [(_name(header[position]), row[position]) for position in positions[count:] if position is not None]
        return [*super().pick(positions[:count], row, header), others]

    def _candidates(self, column: Heading, header: Sequence[object]) -> list[int]:
        return [each for each in super()._candidates(column, header) if folded(header[each]) not in self._unwanted]


def _name(cell: object) -> str:
    return "" if cell is None else str(cell).strip()
