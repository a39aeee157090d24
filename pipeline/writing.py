"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InputError


def check_writable(path: Path) -> None:
    """Fail now, and not after hours of work, if `path` cannot be written."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is missing or read-only. Choose another place.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` once the block has succeeded."""
    check_writable(path)
    # A device or a pipe, such as /dev/stdout, must be written to and never replaced.
    special = path.exists() and not path.is_file()
    target = path if special else path.resolve()
    draft = target if special else target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield draft
        if not special:
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another place."
        ) from None
    finally:
        if not special:
            with suppress(OSError):
                draft.unlink()
