"""What all settings share: strictness, numbers as people write them, and readable errors."""

import hashlib
import json
import re
import unicodedata
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from hideseek.core.errors import InputError, suggest_name

NAME = r"\w[\w.-]{0,59}"
SUFFIXES = {"": 1, "k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "G": 10**9}
SHORT_NUMBER = re.compile(r"(\d[\d_]*\.?\d*(?:[eE]\+?\d{1,2})?) ?([kKMBG]?)")


def _expand_suffix(value: Any) -> Any:
    if isinstance(value, str) and (match := SHORT_NUMBER.fullmatch(value.strip())):
        return Decimal(match[1]) * SUFFIXES[match[2]]
    return value


def _refuse_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _folder_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name)  # macOS writes an accent as a character of its own
    if not re.fullmatch(NAME, name):
        raise ValueError("a name becomes a folder, so use up to 60 letters, digits, '_', '-' and '.'")
    return name


def _quoted(given: Any) -> Any:
    if not isinstance(given, str):
        raise ValueError("YAML does not read this name as text; put it in quotes")
    return given


Name = Annotated[str, BeforeValidator(_quoted), AfterValidator(_folder_name)]
Integer = Annotated[int, BeforeValidator(_expand_suffix), BeforeValidator(_refuse_boolean)]
Real = Annotated[float, BeforeValidator(_refuse_boolean)]
Count = Annotated[Integer, Field(ge=1)]
Seed = Annotated[Integer, Field(ge=0, lt=2**32)]
Fraction = Annotated[Real, Field(ge=0, le=1)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]


class BaseConfig(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if given is None:  # a section whose lines are all commented out
            return {}
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {suggest_name(key, cls.model_fields, 'the keys are')}")
        return given

    def canonical_json(self) -> str:
        return json.dumps(self.model_dump(mode="json"), sort_keys=True)

    def fingerprint(self) -> str:
        return hashlib.sha256(self.canonical_json().encode()).hexdigest()[:10]


SettingsT = TypeVar("SettingsT", bound=BaseConfig)


def validate(kind: type[SettingsT], given: Any, where: tuple[str, ...] = ()) -> SettingsT:
    """Build settings, or raise an InputError with a line for each bad key."""
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key = ".".join(str(part) for part in (*where, *problem["loc"]))
            reason = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "model_type":
                reason = "expected a section of `key: value` lines"
            got = "" if isinstance(problem["input"], dict) else f" (got {problem['input']!r:.60})"
            lines.append(f"{key}: {reason}{got}" if key else f"{reason}{got}")
        raise InputError("\n".join(lines)) from None
