"""A summary as one HTML page that needs no script and no network. Nothing on it is folded away, so all of it prints."""

import math
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from morula._messages import printable
from morula._report import arrange, pictures, section_text, wording
from morula._report.colours import cluster_colour, heat_colour
from morula._report.page_tables import page_blocks
from morula._report.summary import LOW_CONFIDENCE, Summary
from morula._report.titles import brief

if TYPE_CHECKING:
    from jinja2 import Template

_SAID_ELSEWHERE = ("left_out", "scale_use")  # kinds of notes: in the table of columns, and under the verdict

_MAX_SIDE_BY_SIDE = 7  # clusters in one table, which is what a sheet of paper holds
_OVERVIEW_COLUMNS = 5
_MAX_BADGES = 12  # on one map
_NAME_LENGTH = 60
_OPTION = re.compile(r"`(\w+=[^`]*)`")  # as a message names one


def page(summary: Summary) -> str:
    blocks, n_unshown_blocks = page_blocks(summary)
    notes = [note for note, kind in zip(summary.notes, summary.note_kinds, strict=True) if kind not in _SAID_ELSEWHERE]
    return template("report.html").render(
        summary=summary,
        notes=notes,
        tags=arrange.tags(summary),
        names=arrange.short_names(summary, _NAME_LENGTH),
        columns={column.name: column for column in summary.columns},
        questions=arrange.columns_by_question(summary),
        overview=arrange.heat_rows(summary, _OVERVIEW_COLUMNS),
        blocks=blocks,
        n_unshown_blocks=n_unshown_blocks,
        anchors={name: index for index, block in enumerate(blocks) for name in block.names},
        groups=_even_groups(summary.k),
        dots=pictures.dot_paths(summary),
        badges=pictures.badge_positions(summary) if 1 < summary.k <= _MAX_BADGES else {},
        rungs=pictures.rungs(summary),
    )


def _even_groups(k: int) -> list[range]:
    """The clusters of each table."""
    size = math.ceil(k / math.ceil(k / _MAX_SIDE_BY_SIDE))
    return [range(start, min(start + size, k)) for start in range(0, k, size)]


@cache
def template(name: str) -> "Template":
    import jinja2
    from jinja2.runtime import Markup, escape  # type: ignore[attr-defined]

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "percent": wording.percent,
        "counted": wording.counted,
        "stability": wording.stability_text,
        "as_code": lambda text: Markup(_OPTION.sub(r"<code>\1</code>", str(escape(printable(text))))),
        "brief": brief,
        "thousands": "{:,}".format,
    }
    environment.globals |= {
        "text": section_text,
        "cluster_colour": cluster_colour,
        "heat_colour": heat_colour,
        "MAP_WIDTH": pictures.MAP_WIDTH,
        "MAP_HEIGHT": pictures.MAP_HEIGHT,
        "LOW_CONFIDENCE": LOW_CONFIDENCE,
    }
    return environment.get_template(name)
