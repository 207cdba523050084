"""Names of users' code in a study, and a digest of that code, so that editing it reruns what it affects."""

import ast
import hashlib
import importlib.util
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from hideseek.core.errors import InputError

MUJOCO, GYMNASIUM = "mujoco", "gymnasium:"
INKLING_SUFFIX = ".ink"
NAMED_IN_CODE = re.compile(r"(?P<file>.{1,200}\.(?:py|ink))(?::\w+)?|(?P<module>[\w.]{1,200}):\w+")
DATA_NAME = re.compile(r".{1,200}\.(?!log$)\w+")
PATH_MAKERS = ("Path", "join", "joinpath", "with_name", "str")
WRITERS = re.compile(r"write_\w+|save\w*|to_(?:csv|json|parquet|pickle)|tofile|\w*FileHandler|basicConfig")
WRITING_MODE = re.compile(r"[rbt]*[wax+][bt+]*")


def split_reference(reference: str) -> tuple[str, str]:
    source, _, name = reference.rpartition(":")
    if not name.isidentifier() or not (source.endswith(".py") or all(map(str.isidentifier, source.split(".")))):
        raise InputError(f"expected a name such as file.py:function or module:function, not {reference!r}")
    return source, name


def _checked(reference: str) -> str:
    split_reference(reference)
    return reference


Reference = Annotated[str, AfterValidator(_checked)]


def digest(references: Iterable[str], folder: Path) -> str:
    """Of the files named, and of the files near them that they import or name. Empty if there are none."""
    contents = used_files(references, folder)
    return hashlib.sha256(b"\0".join(contents.values())).hexdigest()[:16] if contents else ""


def used_files(references: Iterable[str], folder: Path) -> dict[Path, bytes]:
    """The text of each file of code, and a hash of each file of data."""
    waiting, contents = [_file_of(each, folder) for each in references], dict[Path, bytes]()
    folders = list(dict.fromkeys(path.parent for path in waiting))
    nodes = dict[Path, list[ast.AST]]()
    while waiting:
        if (path := waiting.pop(0).resolve()) not in contents:
            contents[path] = _read(path)
            nodes[path] = _parsed(contents[path]) if path.suffix == ".py" else []
            waiting += _used_by(path, nodes[path], folders)
    data = _data_named(nodes, [*folders, folder, Path()])
    return contents | {path: _read(path, hashed=True) for path in data if path not in contents}


def _read(path: Path, hashed: bool = False) -> bytes:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest() if hashed else file.read()
    except OSError as error:
        raise InputError(f"cannot read {os.path.relpath(path)}: {error.strerror}") from None


def _parsed(code: bytes) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):  # loading it gives the better message
        return []


def _file_of(reference: str, folder: Path) -> Path:
    source = reference if reference.endswith(INKLING_SUFFIX) else split_reference(reference)[0]
    if source.endswith((".py", INKLING_SUFFIX)):
        return folder / source
    with suppress(ImportError):
        if (spec := importlib.util.find_spec(source)) and spec.origin:
            return Path(spec.origin)
    found = _module_files(folder, source)
    if not found:
        raise InputError(f"there is no module {source!r}, installed or beside the study file")
    return found[-1]


def _used_by(path: Path, nodes: list[ast.AST], folders: list[Path]) -> list[Path]:
    modules, files = [], []
    for node in nodes:
        if isinstance(node, ast.Import):
            modules += [each.name for each in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [f"{node.module or ''}.{each.name}" for each in node.names]
        elif isinstance(node, ast.Constant) and (named := NAMED_IN_CODE.fullmatch(str(node.value))):
            files += [named["file"]] if named["file"] else []
            modules += [named["module"]] if named["module"] else []
    near = [path.parent, *folders]
    found = [folder / file for file in files for folder in near if (folder / file).is_file()]
    return found + [file for name in modules for folder in near for file in _module_files(folder, name)]


def _module_files(folder: Path, name: str) -> list[Path]:
    """Those of the module, and before them those of its packages."""
    parts = name.strip(".").split(".")
    stems = [folder.joinpath(*parts[: end + 1]) for end in range(len(parts))]
    return [path for stem in stems for path in (Path(f"{stem}.py"), stem / "__init__.py") if path.is_file()]


def _data_named(nodes: dict[Path, list[ast.AST]], folders: list[Path]) -> list[Path]:
    """Leaves out what the code is seen to write, which would make every run stale."""
    variables, named, written = dict[str, str](), set[tuple[Path, str]](), set[str]()
    for path in [*nodes] * 2:  # twice, as a variable may be set below its use, or in another file
        for node in sorted(nodes[path], key=lambda node: getattr(node, "lineno", 0)):
            named.add((path.parent, _path_in(node, variables)))
            match node:
                case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
                    variables[_last_name(target)] = _path_in(value, variables)
                case ast.Call(func=function, args=arguments, keywords=keywords):
                    parts = [getattr(function, "value", None), *arguments, *(each.value for each in keywords)]
                    given, verb = [_path_in(each, variables) for each in parts], _last_name(function)
                    if WRITERS.fullmatch(verb) or (verb == "open" and any(map(WRITING_MODE.fullmatch, given))):
                        written |= {Path(each).name for each in given}
    found = {
        (near / name).resolve()
        for beside, name in named
        for near in (beside, *folders)
        if DATA_NAME.fullmatch(name) and Path(name).name not in written
        if os.path.isfile(near / name)  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        if (near / name).is_relative_to(near) or Path(name).is_relative_to(near.resolve())
    }
    results = [(near / "results").resolve() for near in folders]
    return sorted(path for path in found if not any(map(path.is_relative_to, results)))


def _path_in(node: ast.AST | None, variables: dict[str, str]) -> str:
    """As much of a path as the expression spells out: "data/a.json" for `Path(__file__).parent / "data" / "a.json"`."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name() | ast.Attribute():
            return variables.get(_last_name(node), "")
        case ast.BinOp(op=ast.Div()):
            parts = [node.left, node.right]
        case ast.Call() if _last_name(node.func) in PATH_MAKERS:
            parts = node.args
        case _:
            return ""
    return "/".join(filter(None, (_path_in(each, variables) for each in parts)))


def _last_name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")
