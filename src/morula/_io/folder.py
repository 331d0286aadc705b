"""Which files of a folder hold parts of its table."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from morula._io.delta import DELTA_LOG, is_delta_table
from morula._io.inputs import TABLE_ENDINGS, walk
from morula._messages import Note, some_of
from morula.errors import MorulaError

_FILES_SHOWN = 8  # in a note

_OTHER_ENDINGS = frozenset(
    ".md .rst .pdf .html .htm .doc .docx .pptx .png .jpg .jpeg .svg .yaml .yml .toml .ini .xml .log .crc .md5 "
    ".sha256 .py .r .sql .sh .ipynb .morula .odt .rtf .sps .spv .do .sas .sas7bcat".split()
)
_OTHER_STEMS = re.compile(
    r"readme|licen[cs]e|notes?|code_?book|manifest|schema|meta(?:data)?|dataset_info|state|thumbs"
)


class Listing(NamedTuple):
    tables: list[Path]  # in natural order: files, and the folders of Delta tables
    notes: list[Note]


def list_folder(folder: Path) -> Listing:
    """Every file is part of the table, unless its name shows that it is something else."""
    entries = sorted(walk(folder), key=_natural_order)
    _refuse_versioned(folder, entries)
    delta_tables = [entry.parent for entry in entries if entry.name == DELTA_LOG]
    tables = []
    unread_names = []
    for entry in entries:
        if entry in delta_tables:
            tables.append(entry)
        if entry.is_dir() or any(table in entry.parents for table in delta_tables):
            continue
        hidden_names = [name for name in entry.relative_to(folder).parts if is_hidden(name)]
        if hidden_names:
            # Only a table that an underscore hides is worth a note.
            if _has_table_ending(entry) and all(name.startswith("_") for name in hidden_names):
                unread_names.append(entry.name)
        elif is_other_file(entry):
            unread_names.append(entry.name)
        else:
            tables.append(entry)

    if not tables:
        raise MorulaError("The folder holds no table.")
    notes = []
    if unread_names:
        notes.append(Note("file", f"Not read as part of the table: {some_of(unread_names, _FILES_SHOWN)}."))
    return Listing(tables, notes)


def _has_table_ending(path: PurePath) -> bool:
    return path.name.lower().endswith(TABLE_ENDINGS)


def is_other_file(path: PurePath) -> bool:
    """Whether its name is that of a document, a script, or a file about the data."""
    if path.suffix.lower() in _OTHER_ENDINGS:
        return True
    return not _has_table_ending(path) and _OTHER_STEMS.fullmatch(path.stem.lower()) is not None


def is_hidden(name: str) -> bool:
    """As Spark has it, and the lock file that Excel keeps beside an open workbook."""
    return name.startswith((".", "~$")) or (name.startswith("_") and "=" not in name)


def _refuse_versioned(folder: Path, entries: Sequence[Path]) -> None:
    """Such folders also hold rows that were deleted, and only their logs tell which."""
    if any(map(is_delta_table, folder.resolve().parents)):
        raise MorulaError("It is inside a Delta table. Give that table's own folder.")
    if any(entry.name == ".hoodie" for entry in entries):
        raise MorulaError("It is a Hudi table, which morula does not read. Export its rows as Parquet.")
    nearby = list(entries)
    if folder.name == "data":  # Iceberg keeps its log beside this folder
        nearby += folder.parent.glob("metadata/*.metadata.json")
    if any(entry.name.endswith(".metadata.json") and entry.parent.name == "metadata" for entry in nearby):
        raise MorulaError("It is an Iceberg table, which morula does not read. Export its rows as Parquet.")


def _natural_order(path: Path) -> list[tuple[int, str]]:
    """A sort key that puts part.2 before part.10."""
    return [(int(number or 0), text) for text, number in re.findall(r"(\D+)|(\d+)", str(path))]
