"""A struct as a file: an npz of its arrays and one JSON document, ending in a checksum. See docs/model-format.md."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np

from morula._io.atomic import PathLike, replacing
from morula._limits import MAX_MODEL_BYTES
from morula._types import Array
from morula._version import __version__
from morula.errors import MorulaError

StructT = TypeVar("StructT", bound=msgspec.Struct)

_KIND = "morula model"
_DOCUMENT_NAME = "model.json"
_ZIP_SIGNATURE = b"PK"
_CHECKSUM_LENGTH = 64  # SHA-256 in hex
_MAX_COMPRESSION_RATIO = 100  # files are written uncompressed, so one that unpacks to this many times its size is bad

# What zipfile, NumPy, msgspec and the checks of a struct raise when they meet a damaged file.
_DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.MsgspecError,
    EOFError,
    IndexError,
    KeyError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class _Document(msgspec.Struct):
    """The JSON document. It allows unknown keys, so that a file of a newer format is still recognised as one."""

    kind: str
    format: int
    written_by: str
    model: msgspec.Raw = msgspec.Raw(b"null")


def write_archive(struct: msgspec.Struct, path: PathLike, format_version: int) -> None:
    """Write a struct, whose fields may be arrays. The same struct always gives the same bytes."""
    arrays: dict[str, Array] = {}

    def name_array(array: Array) -> str:
        name = f"array{len(arrays)}"
        arrays[name] = array
        return name

    body = msgspec.Raw(msgspec.json.encode(struct, enc_hook=name_array))
    document = _Document(_KIND, format_version, __version__, body)

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zip_file:
        # A member given as a ZipInfo has a fixed date, where one given by name would have today's.
        zip_file.writestr(zipfile.ZipInfo(_DOCUMENT_NAME), msgspec.json.encode(document))
        for name, array in arrays.items():
            zip_file.writestr(zipfile.ZipInfo(f"{name}.npy"), _npy_bytes(array))
        zip_file.comment = b" " * _CHECKSUM_LENGTH  # a zip ends in its comment, which the checksum replaces

    content = buffer.getvalue()[:-_CHECKSUM_LENGTH]
    with replacing(path) as scratch:
        scratch.write_bytes(content + _checksum(content))


@dataclass(frozen=True)
class Archive:
    """An open file whose kind, format and checksum have been checked."""

    zip_file: zipfile.ZipFile
    format_version: int
    body: msgspec.Raw  # the struct as JSON, with names in place of its arrays

    def read(self, struct_type: type[StructT]) -> StructT:
        """Decode the stored struct as this type."""
        return msgspec.json.decode(self.body, type=struct_type, dec_hook=self._read_array)

    def _read_array(self, _annotation: Any, name: str) -> Array:
        member = io.BytesIO(self.zip_file.read(f"{name}.npy"))
        array: Array = np.load(member, allow_pickle=False)
        if array.dtype not in (np.float64, np.int64) or np.isinf(array).any():
            raise ValueError(f"{name} does not hold finite 64-bit numbers")
        return array


@contextmanager
def open_archive(path: PathLike, newest_format: int) -> Iterator[Archive]:
    """Open and check a file. An error in decoding or validating it inside the `with` block is reported as damage."""
    name = os.fspath(path)
    content = _read_bytes(name)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as zip_file:
            document = _read_document(name, zip_file, len(content))
            if document.format > newest_format:
                raise MorulaError(
                    f"{name} is in format {document.format}, from a newer morula ({document.written_by!r}). "
                    f"This one reads formats up to {newest_format}: upgrade morula."
                )
            if _checksum(content[:-_CHECKSUM_LENGTH]) != content[-_CHECKSUM_LENGTH:]:
                raise ValueError("its checksum does not match")
            yield Archive(zip_file, document.format, document.model)
    except MorulaError:
        raise
    except _DAMAGE_ERRORS as error:
        raise MorulaError(f"{name} is damaged or cut short ({error}).") from None


def _read_bytes(name: str) -> bytes:
    """The whole file, unless it is no zip or is too large."""
    try:
        with Path(name).expanduser().open("rb") as file:
            if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
                raise MorulaError(f"{name} is not a morula model file.")
            file_size = file.seek(0, os.SEEK_END)
            if file_size > MAX_MODEL_BYTES:
                raise MorulaError(f"{name} is past the limit of {MAX_MODEL_BYTES:,} bytes for a model.")
            file.seek(0)
            return file.read()
    except OSError as error:
        raise MorulaError(f"Cannot read {name}: {error.strerror}.") from None


def _read_document(name: str, zip_file: zipfile.ZipFile, file_size: int) -> _Document:
    if _DOCUMENT_NAME not in zip_file.namelist():
        raise MorulaError(f"{name} is not a morula model file, or is damaged.")
    unpacked_size = sum(member.file_size for member in zip_file.infolist())
    if unpacked_size > min(MAX_MODEL_BYTES, _MAX_COMPRESSION_RATIO * file_size):
        raise ValueError("it unpacks to far more than its size")
    document = msgspec.json.decode(zip_file.read(_DOCUMENT_NAME), type=_Document)
    if document.kind != _KIND:
        raise MorulaError(f"{name} is not a morula model file.")
    return document


def _npy_bytes(array: Array) -> bytes:
    little_endian = array.astype(array.dtype.newbyteorder("<"))
    buffer = io.BytesIO()
    np.save(buffer, little_endian, allow_pickle=False)
    return buffer.getvalue()


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
