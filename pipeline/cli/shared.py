"""The options and exit statuses that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ..options import CHOICES, RunOptions
from ..runtime import process

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(dir_okay=False, path_type=Path)
GATE_FAILED = 3
MODEL = "standard|careful|fast|FILE"


def _group(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _choice(name: str, about: str) -> Callable[[Any], Any]:
    default = getattr(RunOptions, name)
    return click.option(
        f"--{name}", type=click.Choice(CHOICES[name]), default=default, show_default=True, help=about
    )


def _off(name: str, about: str) -> Callable[[Any], Any]:
    return click.option(f"--{name}/--no-{name}", default=True, help=about)


def _jobs(_context: click.Context, _option: click.Parameter, jobs: int | None) -> int | None:
    if jobs:
        process.limit_threads(jobs)
    return jobs


def files(*, required: bool = True) -> Callable[[Command], Command]:
    return click.argument(
        "files", metavar="PATH..." if required else "[PATH]...", nargs=-1, required=required
    )


def output(about: str, *, required: bool = True) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=FILE, required=required, help=about)


def exit_if_failed(failed: int) -> None:
    if failed:
        raise click.ClickException(
            f"{failed} document{'s' if failed > 1 else ''} failed; the reasons are given above."
        )


rows = _group(
    click.option(
        "--format",
        "form",
        type=click.Choice(["table", "jsonl", "csv"]),
        help="How to print rows.  [default: table]",
    )
)
reading = _group(
    click.option("--text-column", metavar="NAME", help="The column or field that holds the text."),
    click.option("--id-column", metavar="NAME", help="The column or field that holds the id."),
    click.option(
        "--context-column", metavar="FIELD", help="The field with the question, which is read and not scored."
    ),
    click.option("--sentence-per-line", is_flag=True, help="Take each line as one sentence."),
    click.option(
        "--document-per-line/--no-document-per-line",
        default=None,
        help="Take each line of a plain text file as one document, or not.",
    ),
    click.option(
        "--jobs",
        type=click.IntRange(1),
        callback=_jobs,
        metavar="N",
        help="Processes to use.  [default: every core]",
    ),
)
matching = _group(
    _choice("match", "How a noun phrase finds the names in the facts."),
    _choice("relatedness", "How facts make a link's strength."),
)
graphs = _group(_off("knowledge", "Add world-knowledge edges, or not."), matching, reading)
device = _group(
    _choice("device", "Where the RGCN runs."), _choice("backend", "What passes the RGCN's messages.")
)
tuning = _group(
    _choice("projection", "How common entities weigh an edge."),
    _off("distance", "Divide common-entity weights by sentence distance, or not."),
    _choice("paths", "Which paths reachability sums."),
    click.option(
        "--coreference",
        is_flag=True,
        help="Count pronouns as mentions. The default model always follows them.",
    ),
    device,
    graphs,
)
method = _group(
    click.option("--method", type=click.Choice(CHOICES["method"]), help="How to score.  [default: rgcn]"),
    click.option("--model", metavar=MODEL, help="A shipped model, or your own.  [default: standard]"),
    tuning,
)
