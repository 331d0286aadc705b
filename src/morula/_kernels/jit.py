"""How kernels are compiled, cached and called."""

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

F = TypeVar("F", bound=Callable[..., Any])

# numba notices a change only in a kernel's own file, so every cache entry is named after all of them.
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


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
            logging.getLogger("morula").debug("a kernel was not cached: %s", error)


def helper(function: F) -> F:
    """Compile a function that only kernels call. It allocates nothing, so it need not count references."""
    return cast(F, numba.njit(error_model="numpy", no_cpython_wrapper=True, _nrt=False)(function))


def allocating_helper(function: F) -> F:
    return cast(F, numba.njit(error_model="numpy", no_cpython_wrapper=True)(function))


def kernel(function: F) -> F:
    """Compile a function that Python calls. Arrays that it fills are passed by keyword."""
    name = function.__qualname__
    function.__qualname__ = f"{name}_{_SOURCES:08x}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled._cache = _OptionalCache(function)
    except RuntimeError:
        logging.getLogger("morula").debug("no writable cache folder: %s compiles in every process", name)

    @functools.wraps(function)
    def call(*inputs: Any, **outputs: Any) -> Any:
        try:
            return compiled(*[_frozen(x) if isinstance(x, np.ndarray) else x for x in inputs], **outputs)
        except SystemError as error:  # how numba reports a Ctrl-C that lands while it returns arrays
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise (cause if isinstance(cause, KeyboardInterrupt) else error) from None

    call.__qualname__ = name
    return cast(F, call)


def _frozen(array: Any) -> Any:
    """One order and one writability, because each other combination would compile again."""
    flags = array.flags
    view = array.view() if flags.c_contiguous and flags.aligned else array.copy(order="C")
    view.setflags(write=False)
    return view


class _CompileNotice(event.Listener):  # type: ignore[misc]
    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith("morula."):
            self.given = True
            logging.getLogger("morula").warning("morula is compiling its kernels; later runs reuse them.")

    def on_end(self, ended: Any) -> None:
        """Only the start is announced."""


event.register("numba:compile", _CompileNotice())
