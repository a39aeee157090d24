"""Where the database and the downloads live, and output files that appear whole or not at all."""

import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from ..errors import InputError, UsageError


def move(source: Path, target: Path) -> None:
    """Put `source` in the place of `target`, in one step."""
    if sys.platform == "win32":
        # Windows refuses while any program has either open, as virus scanners do with each new file.
        for pause in (0.05, 0.2, 0.5, 1, 2):
            with suppress(PermissionError):
                source.replace(target)
                return
            time.sleep(pause)
    source.replace(target)


def check_writable(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Fail now, and not after hours of work, if `path` cannot be written or is one of the inputs."""
    # Only trying tells: `os.access` sees neither Windows' permissions nor a file that Excel has open.
    with _explained(path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
        if _is_stream(path):
            return
        if path.exists():
            if any(Path(given).is_file() and path.samefile(given) for given in inputs):
                raise UsageError(
                    f"{path} is also an input, and would be overwritten. Write the result to another file."
                )
            path.open("ab").close()
        temporary = _temporary(path.resolve())
        try:
            temporary.touch()
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            raise InputError(
                f"Cannot write {path}: its folder is missing or read-only. Choose another place."
            ) from None
        temporary.unlink()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file to write, which takes the place of `path` once the block has succeeded."""
    check_writable(path)
    if _is_stream(path):
        with _explained(path):
            yield path
        return
    target = path.resolve()
    temporary = _temporary(target)
    try:
        with _explained(path):
            yield temporary
            # A private file stays private. There may be none yet, and some disks have no modes.
            with suppress(OSError):
                shutil.copymode(target, temporary)
            move(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _is_stream(path: Path) -> bool:
    """A device, a pipe or a descriptor must be written to and never replaced, wherever it leads."""
    descriptor = path in (Path("/dev/stdout"), Path("/dev/stderr")) or path.parent == Path("/dev/fd")
    return descriptor or (path.exists() and not path.is_file())


def _temporary(target: Path) -> Path:
    # The end of the name, because writers go by the suffix and a whole name may already be as long as allowed.
    return target.with_name(f".{os.urandom(4).hex()}.{target.name[-40:]}")


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        fix = (
            "Close any program that has it open," if isinstance(error, PermissionError) else "Free some space"
        )
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. {fix} or choose another place."
        ) from None


def home() -> Path:
    """The folder of the managed database."""
    chosen = os.environ.get("COHERENCE_HOME") or platformdirs.user_data_dir("coherence", appauthor=False)
    return Path(chosen).expanduser().absolute()


def cache() -> Path:
    """The folder of everything that can be fetched or derived again."""
    chosen = os.environ.get("COHERENCE_CACHE") or platformdirs.user_cache_dir("coherence", appauthor=False)
    return Path(chosen).expanduser().absolute()
