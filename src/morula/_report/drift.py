"""New rows against the training rows."""

import math
from dataclasses import dataclass
from typing import Any

from morula._messages import Note, texts_of
from morula._model.model import Model
from morula._report.text import grid
from morula._report.wording import brief, percent
from morula._types import Array

_NOTABLE_SHIFT = 0.03


@dataclass(frozen=True)
class Assignment:
    """`labels` and `confidence` are None when they went to a file instead, or were not to be kept."""

    model: Model
    rows: int
    sizes: list[int]
    unseen: dict[str, int]
    far_count: int
    far_rows: list[str]  # the first few
    _notes: list[Note]
    labels: Array | None
    confidence: Array | None

    @property
    def notes(self) -> list[str]:
        return texts_of(self._notes)

    @property
    def shares_at_fit(self) -> list[float]:
        return [size / sum(self.model.sizes) for size in self.model.sizes]

    @property
    def shifted(self) -> list[int]:
        """The clusters whose share moved by three points or more, and by more than three standard errors."""
        return [
            number
            for number, (size, before) in enumerate(zip(self.sizes, self.shares_at_fit, strict=True))
            if abs(size / self.rows - before) >= max(_NOTABLE_SHIFT, 3 * math.sqrt(before * (1 - before) / self.rows))
        ]

    def to_dict(self) -> dict[str, Any]:
        shown = ("rows", "sizes", "shares_at_fit", "shifted", "unseen", "far_count", "far_rows", "notes")
        return {"k": self.model.k, "names": self.model.names} | {name: getattr(self, name) for name in shown}

    def __str__(self) -> str:
        table: list[list[object]] = [["cluster", "name", "rows", "share", "at fit", ""]]
        for number, (size, before) in enumerate(zip(self.sizes, self.shares_at_fit, strict=True)):
            shift = f"shifted {100 * (size / self.rows - before):+.0f} points" * (number in self.shifted)
            table.append(
                [
                    number,
                    brief(self.model.names[number]),
                    f"{size:,}",
                    percent(size / self.rows),
                    percent(before),
                    shift,
                ]
            )
        far = f"{self.far_count:,} ({percent(self.far_count / self.rows)}), first {', '.join(self.far_rows)}"
        lines = [f"Labelled {self.rows:,} rows", "", grid(table), ""]
        lines.append(f"Rows far from every cluster: {far if self.far_count else 'none'}")
        return "\n".join([*lines, f"Unseen values: {sum(self.unseen.values()) or 'none'}"])
