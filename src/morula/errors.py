"""The errors and warnings that morula raises on purpose."""


class MorulaError(ValueError):
    """The input or an option is wrong. The message names the cause and, where there is one, the cure.

    Examples
    --------
    >>> import morula
    >>> try:
    ...     morula.cluster({"spend": [10, 80]}, 3)
    ... except morula.MorulaError as error:
    ...     print(error)
    3 clusters were asked for, but there are only 2 rows (n_samples).
    """


class UnknownOptionError(MorulaError, TypeError):
    """A function or a method has no such option. Like Python's own error for that, it is a TypeError."""


class MorulaWarning(UserWarning):
    """The run went on, but the user should know something about its result.

    Examples
    --------
    >>> import warnings
    >>> import morula
    >>> with warnings.catch_warnings(record=True, action="always") as notes:
    ...     _ = morula.cluster({"plan": ["basic", "basic", "gold"]}, 3)
    >>> print(notes[0].category.__name__, notes[0].message)
    MorulaWarning Only 2 distinct clusters exist, of the 3 asked for.
    """
