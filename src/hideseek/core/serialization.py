"""Atomic files, and versioned files of named arrays. Nothing here unpickles."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from hideseek.core.arrays import Arrays
from hideseek.core.errors import InputError
from hideseek.core.versions import FORMATS


class DamagedFileError(InputError):
    """A file is truncated, altered, or not one of ours."""


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` once it is completely written and flushed to disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".partial-{path.name}")
    try:
        yield temporary_path
        with temporary_path.open("r+b") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def copy_file(source: Path, path: Path) -> None:
    """Copy `source` to `path` atomically."""
    with write_atomically(path) as temporary_path:
        shutil.copyfile(source, temporary_path)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 `text` to `path` atomically."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def save_json(path: Path, kind: str, content: dict[str, Any], indent: int | None = None) -> None:
    """Write `content` with the current format version of `kind`."""
    write_text(path, json.dumps({"format": FORMATS[kind]} | content, indent=indent) + "\n")


def load_json(path: Path, kind: str) -> dict[str, Any]:
    """Read a file from `save_json`."""
    content = json.loads(path.read_text(encoding="utf-8"))
    _require_format(path, kind, content["format"])
    return content


def _require_format(path: Path, kind: str, version: int) -> None:
    if version not in range(1, FORMATS[kind] + 1):
        raise InputError(f"{path} has {kind} format {version}; this release reads formats up to {FORMATS[kind]}")


def save_arrays(path: Path, kind: str, arrays: Arrays, metadata: dict[str, Any]) -> None:
    """Write a safetensors file whose JSON header holds its kind, format version, checksum and `metadata`."""
    arrays = {name: np.asarray(values, order="C") for name, values in arrays.items()}
    metadata = json.loads(json.dumps(metadata))
    header = {"kind": kind, "format": FORMATS[kind], "sha256": compute_checksum(arrays, metadata), "facts": metadata}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(safetensors.numpy.save(arrays, {"hideseek": json.dumps(header)}))


def load_arrays(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    """Read the arrays and metadata of a file from `save_arrays`, and verify its checksum."""
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["hideseek"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        stored_kind, version, stored_checksum, metadata = (header[key] for key in ("kind", "format", "sha256", "facts"))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise DamagedFileError(f"{path} is damaged, or is not a hideseek {kind}: {error}") from error
    if stored_kind != kind:
        raise InputError(f"{path} is a {stored_kind}, not a {kind}")
    _require_format(path, kind, version)
    if stored_checksum != compute_checksum(arrays, metadata):
        raise DamagedFileError(f"{path} is damaged: its contents do not match its checksum")
    return arrays, metadata


def compute_checksum(arrays: Arrays, metadata: dict[str, Any]) -> str:
    """Return the SHA-256 of the arrays' names, types, shapes and values, and of `metadata`."""
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name, values in sorted(arrays.items()):
        digest.update(f"{name} {values.dtype} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()
