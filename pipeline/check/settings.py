"""The settings of `check`, from coherence.toml or pyproject.toml, with the flags on top."""

import os
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from ..errors import UsageError
from ..options import CHOICES
from .findings import FAULTS

TYPES = {"exclude": list, "ignore": list, "strictness": str, "method": str, "model": str, "knowledge": bool}
_TYPE_NAMES = {list: 'a list of strings, as in ["a", "b"]', str: "a string", bool: "true or false"}
_CHOICES = {"ignore": tuple(FAULTS), "strictness": CHOICES["strictness"], "method": CHOICES["method"]}
# What a repository holds in formats that are read, and nobody wrote as its prose.
_NOT_PROSE = ("node_modules/", "site-packages/", "venv/", "*.egg-info/", "requirements*.txt")
_DEFAULT_EXCLUDE = GitIgnoreSpec.from_lines((*_NOT_PROSE, "*.json", "*.csv", "*.tsv", "*.xlsx", "*.parquet"))


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a symbolic link belongs to the folder that it is in


class _Table:
    """One file's settings, or the flags. Paths start at `folder`, and error messages with `origin`."""

    def __init__(self, table: Mapping[str, Any], folder: Path, origin: str = "") -> None:
        for key, value in table.items():
            _validate(key, value, origin)
        self.folder, self.options = folder, dict(table)
        self.ignore = set(self.options.pop("ignore", ()))
        patterns = [line[1:] if line.startswith("./") else line for line in self.options.pop("exclude", ())]
        try:
            self.exclude = GitIgnoreSpec.from_lines(patterns)
        except ValueError as error:
            raise UsageError(f"{origin}exclude: {error}. Write it as in .gitignore.") from None
        if "model" in table and (folder / table["model"]).is_file():
            self.options["model"] = str(folder / table["model"])

    def excludes(self, path: Path, given: Path) -> bool | None:
        """None if no pattern matches. Outside `folder`, patterns start from the path that was `given`."""
        base = self.folder if path.is_relative_to(self.folder) else given if given != path else path.parent
        return self.exclude.check_file(path.relative_to(base).as_posix() + "/" * path.is_dir()).include


def _validate(key: str, value: object, origin: str) -> None:
    if key not in TYPES:
        raise UsageError(f"{origin}{key!r} is not a setting. Choose from: {', '.join(TYPES)}.")
    parts = value if isinstance(value, list) else []
    if not isinstance(value, TYPES[key]) or not all(isinstance(part, str) for part in parts):
        raise UsageError(f"{origin}{key} is {value!r}. Give {_TYPE_NAMES[TYPES[key]]}.")
    for part in parts if isinstance(value, list) else [value]:
        if key in _CHOICES and part not in _CHOICES[key]:
            raise UsageError(f"{origin}{key} has {part!r}. Choose from: {', '.join(_CHOICES[key])}.")


def _read(file: Path) -> _Table | None:
    """None for a pyproject.toml that has no table for us."""
    try:
        whole = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(
            f"{file} cannot be read ({error.strerror}). Check the path and its permissions."
        ) from None
    except ValueError as error:
        raise UsageError(f"{file} is not valid TOML ({error}). Correct it, and save it as UTF-8.") from None
    tools = whole.get("tool")
    table = tools.get("coherence") if isinstance(tools, dict) else None
    if table is None and file.name == "pyproject.toml":
        return None
    if table is not None and not isinstance(table, dict):
        raise UsageError(f"{file}: tool.coherence is {table!r}. Make it a table: [tool.coherence].")
    return _Table(whole if table is None else table, file.parent, f"{file}: ")


class Settings:
    """A file has the settings nearest above it, or else the working folder's. `config` names one file for all."""

    def __init__(self, flags: Mapping[str, object], config: Path | None = None) -> None:
        self._flags, self._nearest = _Table(flags, Path.cwd()), cache(self._find)
        self._config = _read(_absolute(config)) if config else None
        if config and not self._config:
            raise UsageError(f"{config} has no [tool.coherence] table. Add one, or leave out --config.")

    def _find(self, folder: Path) -> _Table | None:
        for file in folder / "coherence.toml", folder / "pyproject.toml":
            if os.path.isfile(file) and (table := _read(file)):  # noqa: PTH113 - it never raises
                return table
        return self._nearest(folder.parent) if folder.parent != folder else None

    def _table(self, path: str | Path | None) -> _Table:
        own = self._config or (self._nearest(_absolute(path).parent) if path else None)
        return own or self._nearest(self._flags.folder) or self._flags

    def options(self, path: str | None) -> dict[str, Any]:
        options = self._table(path).options
        # A method and a model go together, so a flag for either sets both aside.
        if self._flags.options.keys() & {"method", "model"}:
            options = {key: value for key, value in options.items() if key not in ("method", "model")}
        return options | self._flags.options

    def ignored_faults(self, path: str | None) -> set[str]:
        return self._table(path).ignore | self._flags.ignore

    def excludes(self, path: Path, given: Path) -> bool:
        """Whether to skip `path`, which is the path that was `given` or lies below it."""
        path, given = _absolute(path), _absolute(given)
        for table in self._flags, self._table(path):
            if (excluded := table.excludes(path, given)) is not None:
                return excluded
        return path != given and _DEFAULT_EXCLUDE.match_file(path.name + "/" * path.is_dir())
