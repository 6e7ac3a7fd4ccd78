"""Results as JSON with a format name, a version and a checksum. Does not import JAX."""

import hashlib
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from rates.errors import InputError
from rates.files.atomic import PathLike, write_text

VERSION = 1


def plain(value: Any) -> Any:
    """`value` in strict JSON's terms: arrays become lists, NaN null, and infinities "inf" and "-inf"."""
    if hasattr(value, "tolist"):
        return (
            value.tolist()
            if np.asarray(value).dtype.kind == "f" and np.isfinite(value).all()
            else plain(value.tolist())
        )
    if isinstance(value, dict):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def as_json(value: Any) -> str:
    return json.dumps(plain(value))


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def write_record(path: PathLike, kind: str, content: dict[str, Any], indent: int | None = None) -> None:
    record = {"format": kind, "version": VERSION, **plain(content)}
    write_text(path, json.dumps({**record, "checksum": _checksum(record)}, indent=indent) + "\n")


def check_header(header: Any, kind: str, path: PathLike) -> None:
    """Refuse a file of another kind, or one from a later release."""
    if not isinstance(header, dict) or header.get("format") != kind:
        raise InputError(f"{path} is not a {kind} file; name one that rates wrote")
    if header.get("version") != VERSION:
        raise InputError(f"{path} has format version {header.get('version')}, not {VERSION}; upgrade rates")


def read_record(path: PathLike, kind: str) -> dict[str, Any]:
    try:
        record = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}); restore it, or remove it and run again") from error
    check_header(record, kind, path)
    checksum = record.pop("checksum", None)
    if checksum is not None and checksum != _checksum(record):
        raise InputError(f"{path} is damaged (its checksum is wrong); restore it, or remove it and run again")
    return record
