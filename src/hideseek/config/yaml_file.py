"""Reading a study file, within limits of size and nesting."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from hideseek.core.errors import InputError

LARGEST_FILE_BYTES = 100_000
DEEPEST_NESTING = 8
MOST_VALUES = 100_000


def read_yaml(path: Path) -> dict[str, Any]:
    if path.is_file() and path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is larger than a study file may be ({LARGEST_FILE_BYTES:,} bytes)")
    try:
        given = YAML(typ="safe", pure=True).load(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} nests deeper than {DEEPEST_NESTING} levels") from None
    if not isinstance(given, dict | None):
        raise InputError(f"{path} must hold `key: value` lines, such as `steps: 4M`")
    _refuse_sprawl(path, given)
    return given or {}


def parse_value(text: str, where: str) -> Any:
    try:
        given = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{where}: {text!r:.60} is not a YAML value: {error}") from None
    _refuse_sprawl(where, given)
    return given


def _refuse_sprawl(path: Path | str, given: Any) -> None:
    """YAML aliases let a short file stand for an endless one."""
    level = [given]
    for _ in range(DEEPEST_NESTING):
        groups = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if sum(map(len, groups)) > MOST_VALUES:
            raise InputError(f"{path} holds more than {MOST_VALUES:,} values")
        level = [value for group in groups for value in group]
    if level:
        raise InputError(f"{path} nests deeper than {DEEPEST_NESTING} levels")
