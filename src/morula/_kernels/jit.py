"""How kernels are compiled, cached and called.

Two habits of the kernels need a word:

- An index is cast to `np.uint64` in a hot loop. numba then omits its test for negative indices, which would keep the
  loop from being vectorised.
- Small arrays are filled and summed by loops, which numba compiles much faster than slices and NumPy's functions.

With NUMBA_DISABLE_JIT=1 kernels run as plain Python, where a debugger can step through them. NumPy does not widen
small integers as numba does, so a kernel casts them to `np.int64` before arithmetic that may overflow.
"""

import contextlib
import functools
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache

from morula._types import Array

F = TypeVar("F", bound=Callable[..., Any])

JIT_DISABLED = bool(numba.config.DISABLE_JIT)

_LOGGER = logging.getLogger("morula")
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}  # a wrapper takes time to compile

# numba notices a change only in a kernel's own file, so every cache entry is named after all of them.
_SOURCE_FILES = sorted(Path(__file__).parent.glob("*.py"))
_SOURCE_CHECKSUM = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCE_FILES))


def helper(function: F) -> F:
    """Compile a function that only kernels call. It allocates nothing, so it need not count references."""
    return cast(F, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function))


def allocating_helper(function: F) -> F:
    """Compile a function that only kernels call, and that makes arrays."""
    return cast(F, numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function))


def kernel(function: F) -> F:
    """Compile a function that Python calls.

    Positional arrays reach it read-only and contiguous. Arrays that it fills are passed by keyword.
    """
    name = function.__qualname__
    # Compiled code overflows and divides by zero without a warning, and kernels rely on both.
    run = np.errstate(all="ignore")(function) if JIT_DISABLED else _compile_with_cache(function)

    @functools.wraps(function)
    def call(*inputs: Any, **outputs: Any) -> Any:
        arguments = [_read_only(value) if isinstance(value, np.ndarray) else value for value in inputs]
        try:
            return run(*arguments, **outputs)
        except SystemError as error:
            raise _interrupt_behind(error) or error from None

    call.__qualname__ = name
    return cast(F, call)


def _compile_with_cache(function: Callable[..., Any]) -> Any:
    name = function.__qualname__
    function.__qualname__ = f"{name}_{_SOURCE_CHECKSUM:08x}"  # numba names the cache files after this
    compiled = numba.njit(**_OPTIONS, nogil=True)(function)
    try:
        compiled._cache = _OptionalCache(function)
    except RuntimeError:
        _LOGGER.debug("no writable cache folder: %s compiles in every process", name)
    return compiled


def _read_only(array: Array) -> Array:
    """One order and one writability, because each other combination would compile again."""
    flags = array.flags
    view = array.view() if flags.c_contiguous and flags.aligned else array.copy(order="C")
    view.setflags(write=False)
    return view


def _interrupt_behind(error: SystemError) -> KeyboardInterrupt | None:
    """numba reports a Ctrl-C that lands while it returns arrays as a chain of SystemErrors."""
    cause: BaseException | None = error
    while isinstance(cause, SystemError):
        cause = cause.__cause__
    return cause if isinstance(cause, KeyboardInterrupt) else None


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so one that is damaged or cannot be written must not stop a run."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with contextlib.suppress(OSError):
                self.flush()  # an empty index, so that the kernel is saved again
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception as error:
            _LOGGER.debug("a kernel was not cached: %s", error)


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Tells the user, once in a process, why a first run is slow."""

    was_shown = False

    def on_start(self, started: Any) -> None:
        if not self.was_shown and started.data["dispatcher"].py_func.__module__.startswith("morula."):
            self.was_shown = True
            _LOGGER.warning("morula is compiling its kernels; later runs reuse them.")

    def on_end(self, ended: Any) -> None:
        """Only the start is announced."""


event.register("numba:compile", _CompileNotice())
