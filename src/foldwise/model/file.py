"""Reads and writes `model.json`. It is data only, and is checked in full before any use."""

import operator
import os
from functools import cache, reduce
from pathlib import Path

import msgspec

from foldwise.errors import InputError
from foldwise.families.registry import FAMILIES
from foldwise.model.deployed import FORMAT_VERSION, DeployedModel

FILE_NAME = "model.json"
_WHAT_TO_GIVE = "Give the folder that `foldwise fit` wrote, or its model.json."


class _Header(msgspec.Struct):
    format: object = None
    format_version: int = 0


def encode_model(model: DeployedModel) -> bytes:
    """One top-level field per line: the short ones can be read, and the long ones stay compact."""
    fields = msgspec.structs.asdict(model).items()
    lines = (b'"%s": %s' % (name.encode(), msgspec.json.encode(value)) for name, value in fields)
    return b"{\n" + b",\n".join(lines) + b"\n}\n"


def model_path(place: str | os.PathLike[str]) -> Path:
    """The file, given it or its folder."""
    path = Path(place)
    return path / FILE_NAME if path.is_dir() else path


def read_model(place: str | os.PathLike[str]) -> DeployedModel:
    path = model_path(place)
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. {_WHAT_TO_GIVE}") from None
    return decode_model(content, str(path))


@cache
def _document_type(forms: frozenset[type]) -> type[msgspec.Struct]:
    """`DeployedModel` with `form` as a union of all forms, so that msgspec picks by `kind`."""
    fields = [("form", reduce(operator.or_, forms))]
    return msgspec.defstruct("Document", fields, bases=(DeployedModel,), kw_only=True)


def decode_model(content: bytes, name: str) -> DeployedModel:
    try:
        header = msgspec.json.decode(content, type=_Header)
        if header.format != "foldwise-model":
            raise InputError(f"{name} is not a foldwise model. {_WHAT_TO_GIVE}")
        if header.format_version > FORMAT_VERSION:
            raise InputError(
                f"{name} has format version {header.format_version}, and this foldwise reads up to "
                f"version {FORMAT_VERSION}. Upgrade foldwise."
            )
        if header.format_version < 1:
            raise ValueError("it has no format version")
        forms = frozenset(family.form for family in FAMILIES.values())
        stored = msgspec.json.decode(content, type=_document_type(forms))
        model = DeployedModel(**msgspec.structs.asdict(stored))
        model.validate()
    except InputError:
        raise
    except (ValueError, msgspec.DecodeError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{name} is damaged, or is no model file: {str(error).rstrip('.')}. "
            "Restore it from a copy, or fit the model again."
        ) from None
    return model
