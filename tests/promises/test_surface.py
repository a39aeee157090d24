"""The public surface. Lines may be added to surface.txt, and never changed or removed."""

import dataclasses
import importlib
import inspect
import typing
from pathlib import Path

import click

import coherence
from coherence.cli import cli
from coherence.options import RunOptions

ROOT = Path(__file__).parents[2]


def commands(group=cli, prefix="coherence"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def parameters(function):
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            (keywords,) = typing.get_args(parameter.annotation)
            yield from (f"{name}={getattr(RunOptions, name)!r}" for name in keywords.__annotations__)
        else:
            yield str(parameter.replace(annotation=parameter.empty))


def surface():
    for name in coherence.__all__:
        public = getattr(coherence, name)
        yield name
        if dataclasses.is_dataclass(public):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(public))
        elif inspect.isfunction(public):
            yield from (f"{name}({parameter})" for parameter in parameters(public))
        elif not issubclass(public, Exception):
            for member, function in inspect.getmembers(public, inspect.isfunction):
                if member == "__init__" or not member.startswith("_"):
                    yield from (f"{name}.{member}({parameter})" for parameter in parameters(function))
    for name, command in commands():
        yield name
        for parameter in command.params:
            for flag in parameter.opts + parameter.secondary_opts:
                for choice in getattr(parameter.type, "choices", [""]):
                    yield f"{name} {flag} {choice}".strip()
    yield from (f"coherence query --named {file.stem}" for file in (ROOT / "cypher" / "queries").iterdir())


def test_the_surface_is_the_pinned_one():
    assert sorted(set(surface())) == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_every_command_and_flag_is_in_the_manual():
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    for name, command in commands():
        assert name.removeprefix("coherence ") in manual
        flags = [p.opts + p.secondary_opts for p in command.params if isinstance(p, click.Option)]
        assert [names for names in flags if not any(flag in manual for flag in names)] == []


def test_the_folders_of_features_do_not_hide_their_functions():
    for name in "check", "compare", "explain":
        importlib.import_module(
            f"coherence.{name}.results" if name != "check" else "coherence.check.findings"
        )
        assert inspect.isfunction(getattr(coherence, name))
