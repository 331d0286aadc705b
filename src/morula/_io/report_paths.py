"""A report's file must not claim, by its ending, to be what it is not."""

import zipfile
from pathlib import Path

from morula._io.atomic import PathLike
from morula._messages import file_name
from morula.errors import MorulaError

OWN_CATEGORY = "Made by morula"  # among the workbook's properties
_MAX_PROPERTY_BYTES = 10_000
_OTHER_FORMATS = frozenset(
    ".csv .doc .docx .jpeg .jpg .json .md .morula .ods .odt .parquet .pdf .png .ppt .pptx .sav .svg .tsv .xls .xlsb "
    ".xlsm .zip".split()
)


def is_workbook(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".xlsx"


def is_own_workbook(path: Path) -> bool:
    """Whether morula wrote this workbook of tables or formulas, which a later run may then replace."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("docProps/core.xml") as properties:
            return OWN_CATEGORY.encode() in properties.read(_MAX_PROPERTY_BYTES)
    except (OSError, KeyError, zipfile.BadZipFile):
        return False


def check_report_path(path: PathLike) -> None:
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise MorulaError(
            f"Cannot write {file_name(path)}: a report is a page that ends in .html, or tables that end in .xlsx. "
            "For a PDF, print the page."
        )


def check_page_path(path: PathLike) -> None:
    if is_workbook(path) or Path(path).suffix.lower() in _OTHER_FORMATS:
        raise MorulaError(f"Cannot write {file_name(path)}: this report is a page, so end it in .html.")


def check_sql_path(path: PathLike) -> None:
    if Path(path).suffix.lower() in _OTHER_FORMATS:
        raise MorulaError(f"Cannot write {file_name(path)}: end it in .sql for a query, or in .xlsx for a workbook.")


def check_workbook_path(path: PathLike) -> None:
    if not is_workbook(path):
        raise MorulaError(f"Cannot write {file_name(path)}: it is a workbook, so end it in .xlsx.")
