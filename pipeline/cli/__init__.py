"""The `coherence` command, and how a run ends. Each subcommand parses its arguments, calls the API and prints."""

import atexit
import errno
import logging
import os
import signal
import sys
from contextlib import suppress
from io import TextIOWrapper
from typing import Any

import click

from ..errors import CoherenceError, UsageError
from ..runtime import process, progress
from . import check, compare, db, explain, kb, models, score, serve
from .printing import escaped

_PREFIXES = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # On a terminal, first wipe the progress bar's line.
        wipe = "\r\x1b[K" if sys.stderr.isatty() else ""
        click.echo(wipe + _PREFIXES.get(record.levelno, "") + escaped(record.getMessage()), err=True)


class _Terminated(KeyboardInterrupt):
    """A SIGTERM, which unwinds as Ctrl-C does, so that no half-written output file is left."""


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        log, handler = logging.getLogger("coherence"), _Notes()
        level, shown = log.level, progress.shown.set(True)
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except _Terminated:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        except UsageError as error:
            raise click.UsageError(escaped(str(error), lines=True)) from None
        except CoherenceError as error:
            raise click.ClickException(escaped(str(error), lines=True)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            # This is how Windows reports a closed pipe.
            if sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename:
                raise BrokenPipeError(errno.EPIPE, error.strerror) from None
            where = f"{error.filename}: " if error.filename else ""
            message = f"{where}{error.strerror or error}. Check free space and permissions, and run again."
            raise click.ClickException(escaped(message)) from None
        finally:
            log.removeHandler(handler)
            log.setLevel(level)
            progress.shown.reset(shown)


@click.group(
    "coherence",
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="text-coherence")
def cli() -> None:
    """Measure and explain how well a text hangs together.

    \b
    coherence score corpus/
    coherence explain draft.md --html report.html
    """


for _command in (
    *(score.score, explain.explain, check.check, compare.compare, explain.reorder, serve.serve),
    *(kb.ingest_kb, kb.extract_kb, kb.kb, db.query, db.corpus, db.export, db.db),
    *(models.train, models.evaluate),
):
    cli.add_command(_command)


def _leave(status: list[int]) -> None:
    """Taking torch and spaCy apart object by object costs a second, and prints leak reports."""
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError):
            stream.flush()
    os._exit(status[0])


def _terminate(_number: int, _frame: object) -> None:
    raise _Terminated


def main() -> None:
    status = [1]
    # Handlers run last to first, so the libraries' own come before this one.
    atexit.register(_leave, status)
    process.configure()
    signal.signal(signal.SIGTERM, _terminate)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        cli(prog_name="coherence")
    except SystemExit as end:
        status[0] = end.code if isinstance(end.code, int) else 1
