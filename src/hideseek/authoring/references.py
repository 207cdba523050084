"""Users' objects by name: "file.py:name" or "module:name"."""

import hashlib
import importlib
import importlib.util
import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

from hideseek.config.sources import split_reference, used_files
from hideseek.core.errors import InputError, suggest_name

PACKAGE = Path(__file__).parents[1]

log = logging.getLogger(__name__)

_FOLDER = ContextVar("folder", default=Path())


def located(path: str | Path) -> Path:
    """A name in a user's file is found from that file's folder, and any other from the working directory."""
    return _FOLDER.get() / path


@contextmanager
def naming_from(folder: Path) -> Iterator[None]:
    token = _FOLDER.set(folder)
    try:
        yield
    finally:
        _FOLDER.reset(token)


@contextmanager
def warning_of_writes(references: list[str], folder: Path) -> Iterator[None]:
    """Reading code cannot find every file that it writes, but running it can."""
    before = used_files(references, folder)
    yield
    for path, content in used_files(references, folder).items():
        if before.get(path) != content:
            log.warning(
                "Warning: your code names and changes %s, so every run will train again. "
                "End its name in .log, or keep it under results/.",
                os.path.relpath(path),
            )


def resolve(given: Any, folder: Path = Path()) -> Any:
    """The object that a name stands for, with files found from `folder`. Anything else stands for itself."""
    if not isinstance(given, str):
        return given
    source, name = split_reference(given)
    module = load_source(source, folder)
    if not hasattr(module, name):
        own = [each for each in vars(module) if not each.startswith("_")]
        raise InputError(f"{source} defines no {name!r}; {suggest_name(name, own, 'it defines')}")
    return getattr(module, name)


def load_source(source: str, folder: Path) -> ModuleType:
    path = located(folder / source).resolve()
    if source.endswith(".py") and not path.is_file():
        raise InputError(f"there is no file {os.path.relpath(path)}")
    # As for a script, the files beside it can be imported. They come last, so that they shadow no library.
    if (beside := str(path.parent)) not in sys.path:
        sys.path.append(beside)
    # Cached bytecode would hide an edit that keeps a file's length, made within the same second.
    was_set, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with naming_from(path.parent):
            return _load_file(path) if source.endswith(".py") else importlib.import_module(source)
    except Exception as error:
        raise failure(f"loading {source}", error) from error
    finally:
        sys.dont_write_bytecode = was_set


def failure(doing: str, error: Exception) -> InputError:
    """An error from users' code, with the line of theirs that it came from."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not (Path(frame.filename).is_relative_to(PACKAGE) or frame.filename.startswith("<frozen"))
    ]
    own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    place = f"\n  at {own[-1].filename}:{own[-1].lineno}: {own[-1].line}" if own else ""
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    if "truth value of an array" in cause:
        cause = "it works on every world at once, so write np.where, & and | in place of if, and and or"
    return InputError(f"{doing} failed: {cause}{place}")


def _load_file(path: Path) -> ModuleType:
    code = path.read_bytes()
    name = f"{path.stem}_{hashlib.sha256(bytes(path) + code).hexdigest()[:10]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            exec(compile(code, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
