"""Calling users' functions, with errors that name them."""

import inspect
from typing import Any

from hideseek.authoring.references import failure, resolve
from hideseek.authoring.specs import describe
from hideseek.core.errors import InputError

RNG = "rng"


class UserFunction:
    """A function of fixed arguments, and perhaps of an `optional` last one. If it declares `rng`, it gets one."""

    def __init__(self, role: str, given: Any, arguments: tuple[str, ...], optional: str = "") -> None:
        self._function = function = resolve(given)
        if not callable(function):
            raise InputError(f"{role} must be a function or the name of one, not {describe(function)}")
        inner = getattr(function, "func", function)
        self.label = f"the {role} function {getattr(inner, '__name__', type(inner).__name__)}()"
        self.is_ours = str(getattr(inner, "__module__", "")).startswith("hideseek.")  # and so draws no random numbers
        whole = inspect.signature(function)
        self._takes_rng = RNG in whole.parameters
        signature = whole.replace(parameters=[each for each in whole.parameters.values() if each.name != RNG])
        self.count = len(arguments) + bool(optional and not _accepts(signature, len(arguments)))
        if optional in signature.parameters and _accepts(signature, len(arguments) + 1):
            self.count = len(arguments) + 1
        if not _accepts(signature, self.count):
            wanted = f"({', '.join(arguments)})" + (f" or ({', '.join((*arguments, optional))})" if optional else "")
            raise InputError(f"{self.label} must take the arguments {wanted}, but takes {whole}")
        self._names = list(signature.parameters)[: self.count]
        # Arguments that come after rng cannot go by position.
        self._by_name = self._takes_rng and list(whole.parameters).index(RNG) < self.count
        rest = list(signature.parameters.values())[self.count :]
        takes_any = any(each.kind is each.VAR_KEYWORD for each in rest)
        self.keywords = None if takes_any else [each.name for each in rest if each.kind is not each.VAR_POSITIONAL]

    def __call__(self, *arguments: Any, rng: Any = None, keywords: dict[str, Any] | None = None) -> Any:
        keywords = dict(keywords or ())
        if self._takes_rng:
            if rng is None:
                raise InputError(f"{self.label} cannot take `rng`")
            keywords[RNG] = rng
        try:
            if self._by_name:
                return self._function(**dict(zip(self._names, arguments, strict=False)), **keywords)
            return self._function(*arguments[: self.count], **keywords)
        except Exception as error:
            if getattr(error, "is_located", False):
                raise
            raise failure(self.label, error) from error

    def unpack(self, result: Any, names: tuple[str, ...]) -> tuple[Any, ...]:
        if not isinstance(result, tuple) or len(result) != len(names):
            got = f"{len(result)} values" if isinstance(result, tuple) else describe(result)
            raise InputError(f"{self.label}: expected it to return ({', '.join(names)}), got {got}")
        return result


def _accepts(signature: inspect.Signature, count: int) -> bool:
    try:
        signature.bind(*[None] * count)
    except TypeError:
        return False
    return True
