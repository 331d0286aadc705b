"""The model file: an npz of arrays and one JSON document, ending in its own checksum. See docs/model-format.md."""

import hashlib
import io
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from morula._blocks.block import FIRST_LEVEL, MISSING
from morula._io.atomic import PathLike, replacing
from morula._limits import MAX_MODEL_BYTES
from morula._model.features import Bins, Levels, Scaled
from morula._model.model import Model
from morula._types import Array
from morula._version import __version__
from morula.errors import MorulaError

FORMAT = 1

_KIND = "morula model"
_DOCUMENT = "model.json"
_DIGEST_CHARACTERS = 64
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    ValueError,
    KeyError,
    IndexError,
    TypeError,
    RuntimeError,
    OSError,
)


class _Document(msgspec.Struct):
    kind: str
    format: int
    written_by: str
    model: msgspec.Raw = msgspec.Raw(b"null")


def save(model: Model, path: PathLike) -> None:
    arrays: dict[str, Array] = {}

    def name_array(array: Array) -> str:
        arrays[name := f"array{len(arrays)}"] = array
        return name

    body = msgspec.Raw(msgspec.json.encode(model, enc_hook=name_array))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A ZipInfo of its own has a fixed date, so the same model gives the same bytes.
        document = msgspec.json.encode(_Document(_KIND, FORMAT, __version__, body))
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), document)
        for name, array in arrays.items():
            np.save(member := io.BytesIO(), array.astype(array.dtype.newbyteorder("<")), allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), member.getvalue())
        archive.comment = b" " * _DIGEST_CHARACTERS
    unsigned = content.getvalue()[:-_DIGEST_CHARACTERS]
    with replacing(path) as scratch:
        scratch.write_bytes(unsigned + _digest(unsigned))


def load(path: PathLike) -> Model:
    """Open a model file. Nothing in it is ever run."""
    name = os.fspath(path)
    try:
        with Path(path).expanduser().open("rb") as file:
            if file.read(2) != b"PK":
                raise MorulaError(f"{name} is not a morula model file.")
            if file.seek(0, os.SEEK_END) > MAX_MODEL_BYTES:
                raise MorulaError(f"{name} is past the limit of {MAX_MODEL_BYTES:,} bytes for a model.")
            file.seek(0)
            content = file.read()
    except OSError as error:
        raise MorulaError(f"Cannot read {name}: {error.strerror}.") from None
    try:
        return _unpacked(name, content)
    except MorulaError:
        raise
    except (*_DAMAGE, MemoryError, msgspec.MsgspecError) as error:
        raise MorulaError(f"{name} is damaged or cut short ({error}).") from None


def _digest(unsigned: bytes) -> bytes:
    return hashlib.sha256(unsigned).hexdigest().encode()


def _unpacked(name: str, content: bytes) -> Model:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if _DOCUMENT not in archive.namelist():
            raise MorulaError(f"{name} is not a morula model file, or is damaged.")
        if sum(member.file_size for member in archive.infolist()) > min(MAX_MODEL_BYTES, 100 * len(content)):
            raise ValueError("it unpacks to far more than its size")
        document = msgspec.json.decode(archive.read(_DOCUMENT), type=_Document)
        if document.kind != _KIND:
            raise MorulaError(f"{name} is not a morula model file.")
        if document.format > FORMAT:
            raise MorulaError(
                f"{name} is in format {document.format}, from a newer morula ({document.written_by!r}). "
                f"This one reads formats up to {FORMAT}: upgrade morula."
            )
        if _digest(content[:-_DIGEST_CHARACTERS]) != content[-_DIGEST_CHARACTERS:]:
            raise ValueError("its checksum does not match")

        def read_array(kind: Any, member: str) -> Array:
            array: Array = np.load(io.BytesIO(archive.read(f"{member}.npy")), allow_pickle=False)
            if array.dtype not in (np.float64, np.int64) or np.isinf(array).any():
                raise ValueError(f"{member} does not hold finite 64-bit numbers")
            return array

        model = msgspec.json.decode(document.model, type=Model, dec_hook=read_array)
    if model.inputs is not msgspec.UNSET or not _is_coherent(model):
        raise ValueError("its parts do not fit together")
    return model


def _is_coherent(model: Model) -> bool:
    schema, space = model.schema, model.space

    def reads_its_column(feature: Levels | Bins | Scaled) -> bool:
        column = schema.by_name[feature.column]
        if column.role != "fit" or schema.indices[column.name] != feature.column_index:
            return False
        if isinstance(feature, Levels):
            return column.has_levels and feature.width == column.width
        if isinstance(feature, Bins):
            return not column.has_levels and feature.edges.shape == (len(feature.middles) - 1,)
        positions = None if feature.positions is None else feature.positions.shape
        return positions == ((column.width,) if column.has_levels else None) and feature.scale > 0

    return (
        len(schema.by_name) == len(schema.columns)
        and all(map(reads_its_column, (*space.categorical, *space.scaled)))
        and space.first_level in (MISSING, FIRST_LEVEL)
        and model.predictor.fits(space.layout, len(space.scaled))
        and len(model.names) == len(model.sizes) == model.k
    )
