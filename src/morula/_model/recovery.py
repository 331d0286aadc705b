"""How well a short questionnaire recovers the clusters."""

from collections.abc import Sequence

import msgspec

from morula._messages import printable


class Recovery(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The share of held-out rows to which a short model gives their cluster. Each fold chooses its columns afresh.

    Attributes
    ----------
    columns : tuple of str
        In the order in which they were chosen.
    by_columns : tuple of float
        With the first column, the first two, and so on.
    by_cluster : tuple of float or None
        Of each cluster's rows, with all the columns; None for a cluster that has no rows.
    """

    columns: tuple[str, ...]
    by_columns: tuple[float, ...]
    by_cluster: tuple[float | None, ...]

    def as_text(self, names: Sequence[str]) -> str:
        lines = ["Held-out rows that get their cluster, with each further column:"]
        for count, (column, share) in enumerate(zip(self.columns, self.by_columns, strict=False), 1):
            lines.append(f"{share:6.1%}  {count:2}  {printable(column)}")
        lines += ["", "With all of them, by cluster:"]
        for number, (name, own) in enumerate(zip(names, self.by_cluster, strict=False)):
            lines.append(f"{'' if own is None else f'{own:.1%}':>6}  {number:2}  {printable(name)}")
        return "\n".join(lines)
