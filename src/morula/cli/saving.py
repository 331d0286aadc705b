"""Writing a result's files: all of them, or none."""

from typing import Any

from morula.cli.options import pairs
from morula.cli.printing import command_line


def check_files(file: str, output: str | None = None, report: str | None = None, model: str | None = None) -> None:
    from morula._io.inputs import check_outputs, input_files
    from morula._io.writers import is_folder, writer_for

    check_outputs(input_files(file), output, [report, model])
    if output is not None and output != "-" and not is_folder(output):
        writer_for(output)


def deliver(
    result: Any,
    names: tuple[str, ...],
    output: str | None = None,
    report: str | None = None,
    model: str | None = None,
) -> None:
    result.summary.command = command_line()
    if names:
        result.rename({int(key) if key.isdecimal() else key: name for key, name in pairs(names, "--name").items()})
    if report is not None:
        result.report(report)
    if model is not None:
        result.save(model)
    if output is not None:
        result.write(output)
