"""The errors and warnings that morula raises on purpose."""


class MorulaError(ValueError):
    """The input or an option is wrong. The message names the cause and, where there is one, the cure."""


class MorulaWarning(UserWarning):
    """The run went on, but the user should know something about its result."""
