"""Writing a result's files: all of them, or none."""

from contextlib import ExitStack
from typing import Any

from morula.cli.options import pairs
from morula.cli.printing import command_line


def check_files(file: str, output: str | None = None, report: str | None = None, model: str | None = None) -> None:
    from morula.files.atomic import check_outputs
    from morula.files.writing import is_folder, writer_for

    check_outputs([output, report, model], [file])
    if output and output != "-" and not is_folder(output):
        writer_for(output)


def deliver(
    result: Any,
    names: tuple[str, ...],
    output: str | None = None,
    report: str | None = None,
    model: str | None = None,
) -> None:
    from morula.files.atomic import replacing

    result.summary.command = command_line()
    if names:
        result.rename({int(key) if key.isdecimal() else key: name for key, name in pairs(names, "--name").items()})
    with ExitStack() as staged:
        if report:
            result.report(staged.enter_context(replacing(report)))
        if model:
            result.save(staged.enter_context(replacing(model)))
        if output:  # last, since it replaces its file as soon as it is complete
            result.write(output)
