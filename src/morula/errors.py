"""The errors and warnings that morula raises on purpose."""

import sys
import warnings
from pathlib import Path


class MorulaError(ValueError):
    """The input or an option is wrong. The message names the cause and, where there is one, the cure."""


class MorulaWarning(UserWarning):
    """The run went on, but the user should know something about its result."""


def warn(message: str) -> None:
    """Warn at the caller's own line, however deep in the package the cause was found."""
    package = str(Path(__file__).parent)
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, MorulaWarning, stacklevel=level)
