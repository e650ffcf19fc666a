"""What the generated types in `results` stand on."""

from __future__ import annotations

import dataclasses
from typing import Any, Iterator, Sequence, TypeVar, overload

Record = TypeVar("Record")
Row = TypeVar("Row")


@dataclasses.dataclass(frozen=True)
class Report:
    """A command's answer. It is true when the answer is yes."""

    status: int
    """The exit status: 0 for yes, and 1 for no."""

    def __bool__(self) -> bool:
        return self.status == 0


class Listing(Report, Sequence[Row]):
    """A report that is also the sequence of its rows."""

    def _rows(self) -> list[Row]:
        raise NotImplementedError

    def __len__(self) -> int:
        return len(self._rows())

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows())

    @overload
    def __getitem__(self, index: int) -> Row: ...

    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...

    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        return self._rows()[index]


def from_json(record_type: type[Record], data: dict[str, Any]) -> Record:
    """Keys that a later program has added are left out. A field's metadata names the type of the records in it."""
    values = {}
    for name, field in getattr(record_type, "__dataclass_fields__").items():  # noqa: B009
        value = data[field.metadata.get("key", name)]
        nested = field.metadata.get("record")
        if nested and isinstance(value, list):
            value = [from_json(nested, item) for item in value]
        elif nested and value is not None:
            value = from_json(nested, value)
        values[name] = value
    return record_type(**values)
