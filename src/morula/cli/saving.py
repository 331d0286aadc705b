"""Checking and writing the files that a command was asked for."""

from typing import Any, NamedTuple

import click

from morula.cli.options import pairs
from morula.cli.spelling import command_line, with_flags


class Outputs(NamedTuple):
    rows: str | None = None
    report: str | None = None
    model: str | None = None
    tables: str | None = None
    memberships: bool = False

    def check(self, *paths: str | None) -> None:
        """Refuse bad paths before any work is done."""
        from morula._io.inputs import check_outputs, input_files
        from morula._io.report_paths import check_report_path, check_workbook_path
        from morula._io.writers import is_folder, writer_for

        if self.memberships and self.rows is None:
            raise click.UsageError("--memberships adds columns to the rows that are written, so it needs -o.")
        check_outputs(
            [file for path in paths for file in input_files(path)], self.rows, [self.report, self.model, self.tables]
        )
        if self.report is not None:
            check_report_path(self.report)
        if self.tables is not None:
            check_workbook_path(self.tables)
        if self.rows is not None and self.rows != "-" and not is_folder(self.rows):
            writer_for(self.rows)

    def save(self, result: Any, model: Any = None) -> None:
        """`model` is saved in place of the result's own."""
        if self.report is not None:
            result.report(self.report)
        if self.tables is not None:
            result.tables(self.tables)
        if self.model is not None:
            (model or result).save(self.model)
        if self.rows is not None:
            result.write(self.rows, memberships=self.memberships)


def prepare(result: Any, names: tuple[str, ...]) -> None:
    """Put the result in the command line's words, and apply the values of --name."""
    result.summary.command = command_line()
    result.summary.notes = list(map(with_flags, result.summary.notes))
    result.summary.advice = list(map(with_flags, result.summary.advice))
    if names:
        result.rename({cluster_key(key): name for key, name in pairs(names, "--name").items()})


def cluster_key(text: str) -> int | str:
    """A cluster's number, or its present name."""
    return int(text) if text.isdecimal() else text
