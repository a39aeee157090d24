"""A project's settings for `check`, from coherence.toml or pyproject.toml."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from ..errors import UsageError
from ..options import CHOICES
from .findings import FAULTS

_KEYS = {"exclude": list, "ignore": list, "strictness": str, "method": str, "model": str, "knowledge": bool}
_KINDS = {list: 'a list of strings, as in ["a", "b"]', str: "a string", bool: "true or false"}
_CHOICES = {"ignore": tuple(FAULTS), "strictness": CHOICES["strictness"], "method": CHOICES["method"]}
# What a repository holds in formats that are read, and nobody wrote as its prose.
_NOT_PROSE = ("node_modules/", "site-packages/", "venv/", "*.egg-info/", "requirements*.txt")
_DATA = ("*.json", "*.csv", "*.tsv", "*.xlsx", "*.parquet")


def absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link belongs to the folder that it is in


@dataclass(frozen=True)
class Settings:
    """`exclude` is relative to `folder`. `options` are those of a run that the settings give."""

    folder: Path
    exclude: GitIgnoreSpec
    ignore: frozenset[str]
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Mapping[str, object], folder: Path, origin: str = "") -> "Settings":
        checked: dict[str, Any] = {key: _checked(key, value, origin) for key, value in table.items()}
        try:
            exclude = GitIgnoreSpec.from_lines(
                line.removeprefix(".") if line.startswith("./") else line
                for line in checked.pop("exclude", ())
            )
        except ValueError as error:
            raise UsageError(f"{origin}exclude: {error}. Write it as in .gitignore.") from None
        if "model" in checked and (folder / checked["model"]).is_file():
            checked["model"] = str(folder / checked["model"])
        return cls(folder, exclude, frozenset(checked.pop("ignore", ())), checked)

    def excludes(self, path: Path, given: Path) -> bool | None:
        """None if no pattern speaks of it. Outside `folder`, patterns start from the path that was `given`."""
        base = self.folder if path.is_relative_to(self.folder) else given if given != path else path.parent
        return self.exclude.check_file(path.relative_to(base).as_posix() + "/" * path.is_dir()).include


def _checked(key: str, value: object, origin: str) -> object:
    if key not in _KEYS:
        raise UsageError(f"{origin}{key!r} is not a setting. Choose from: {', '.join(_KEYS)}.")
    parts = value if isinstance(value, list) else []
    if not isinstance(value, _KEYS[key]) or not all(isinstance(part, str) for part in parts):
        raise UsageError(f"{origin}{key} is {value!r}. Give {_KINDS[_KEYS[key]]}.")
    for part in parts if isinstance(value, list) else [value]:
        if key in _CHOICES and part not in _CHOICES[key]:
            raise UsageError(f"{origin}{key} has {part!r}. Choose from: {', '.join(_CHOICES[key])}.")
    return value


def _read(file: Path) -> Settings | None:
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
    return Settings.of(whole if table is None else table, file.parent, f"{file}: ")


class Rules:
    """A file has the settings nearest above it, or else the working folder's. `flags` come on top of those."""

    def __init__(self, flags: Mapping[str, object], config: Path | None = None) -> None:
        self._here = Path.cwd()
        self._flags = Settings.of(flags, self._here)
        self._usual = GitIgnoreSpec.from_lines(_NOT_PROSE + _DATA)
        self._found: dict[Path, Settings | None] = {}
        self._fixed = _read(absolute(config)) if config else None
        if config and not self._fixed:
            raise UsageError(f"{config} has no [tool.coherence] table. Add one, or leave out --config.")

    def _above(self, folder: Path) -> Settings | None:
        if folder not in self._found:
            files = (folder / name for name in ("coherence.toml", "pyproject.toml"))
            found = next(filter(None, map(_read, filter(os.path.isfile, files))), None)
            self._found[folder] = found or (self._above(folder.parent) if folder.parent != folder else None)
        return self._found[folder]

    def _settings(self, path: str | Path | None) -> Settings:
        found = (
            self._fixed or (self._above(absolute(path).parent) if path else None) or self._above(self._here)
        )
        return found or self._flags

    def options(self, path: str | None) -> dict[str, Any]:
        options = dict(self._settings(path).options)
        # A method and a model go together, so a flag for either sets both aside.
        if self._flags.options.keys() & {"method", "model"}:
            options = {key: value for key, value in options.items() if key not in ("method", "model")}
        return options | dict(self._flags.options)

    def ignored(self, path: str | None) -> frozenset[str]:
        return self._settings(path).ignore | self._flags.ignore

    def excludes(self, path: Path, given: Path) -> bool:
        """Whether to pass over `path`, which is the path that was `given` or lies below it."""
        path, given = absolute(path), absolute(given)
        for settings in self._flags, self._settings(path):
            if (excluded := settings.excludes(path, given)) is not None:
                return excluded
        return path != given and self._usual.match_file(path.name + "/" * path.is_dir())
