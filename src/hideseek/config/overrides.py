"""Settings given on a command line, to `hideseek` or to `snakemake`."""

import json
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from hideseek.config.study_file import merge
from hideseek.config.yaml_file import DEEPEST_NESTING, parse_value
from hideseek.core.errors import InputError

# `hideseek run` hands over its study this way, since --configfile would have Snakemake parse it too, less ably.
HANDED_OVER = "study_from_hideseek"
GIVEN_ONCE = {"--configfile": ("--configfile", "--configfiles"), "--config": ("--config", "-C")}

Overrides = dict[str, Any]


def parse_settings(settings: list[str]) -> Overrides:
    """From the likes of ppo.clip=0.1."""
    overrides: Overrides = {}
    for setting in settings:
        path, equals, text = (part.strip() for part in setting.partition("="))
        if not (path and equals and text) or path.count(".") >= DEEPEST_NESTING:
            raise InputError(f"--set takes key=value, such as ppo.clip=0.1, not {setting!r}")
        value = parse_value(text, f"--set {path}")
        for key in reversed(path.split(".")):
            value = {key: value}
        overrides = merge(overrides, value)
    return overrides


def hand_over(path: Path, settings: list[str]) -> str:
    """Percent-encoded, because Snakemake reads the value as YAML."""
    return f"{HANDED_OVER}=x{quote(json.dumps([str(path.resolve()), settings]))}"


def from_snakemake(files: list[str], config: Overrides, arguments: list[str]) -> tuple[list[Path], Overrides]:
    for option, spellings in GIVEN_ONCE.items():
        if sum(argument.partition("=")[0] in spellings for argument in arguments) > 1:
            raise InputError(f"Snakemake would drop all but the last {option}; give it once, followed by every value")
    if HANDED_OVER in config:
        file, settings = json.loads(unquote(config[HANDED_OVER][1:]))
        return [Path(file)], parse_settings(settings)
    return [Path(file) for file in files], _with_nulls(config)


def _with_nulls(given: Any) -> Any:
    """Snakemake leaves nested values as text. The schema reads the rest of them."""
    if isinstance(given, dict):
        return {key: _with_nulls(value) for key, value in given.items()}
    return None if given in ("null", "~") else given
