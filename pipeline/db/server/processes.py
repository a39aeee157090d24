"""Start, recognise and end background processes.

A process id proves nothing, because ids are used again. Each process carries a tag among its arguments
that names its home folder, and only a process with that tag is ever signalled.
"""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import DatabaseError
from ...runtime import progress
from .home import Home

if TYPE_CHECKING:
    import psutil

KILL_SECONDS = 30


def java_tag(home: Home) -> str:
    return f"-Dcoherence.home={home.folder}"


def watcher_tag(home: Home) -> str:
    return f"--watch-coherence-home={home.folder}"


def spawn(
    command: Sequence[str], *, output: Path, folder: Path, environment: Mapping[str, str]
) -> "subprocess.Popen[bytes]":
    """Start a process that shares no pipe, terminal or Ctrl-C with this one."""
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    with output.open("wb") as stream:
        child = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=environment,
            start_new_session=True,
            creationflags=flags,
        )
    # So that it is reaped when it ends, and raises no ResourceWarning while it runs.
    threading.Thread(target=child.wait, daemon=True).start()
    return child


def find(pid: int, tag: str) -> "psutil.Process | None":
    """The process of that id, if it is alive and has the tag."""
    import psutil

    # Windows and macOS raise plain OSErrors for some of the system's own processes.
    with suppress(psutil.Error, OSError, ValueError, OverflowError):
        process = psutil.Process(pid)
        if pid != os.getpid() and tag in process.cmdline()[1:]:
            return process
    return None


def find_all(tag: str) -> list["psutil.Process"]:
    import psutil

    return [process for pid in psutil.pids() if (process := find(pid, tag))]


def wait(label: str, done: Callable[[], object], seconds: float = math.inf) -> bool:
    """Count the seconds on a progress bar until `done`. False if they run out."""
    start, shown = time.monotonic(), 0
    with progress.bar(label, unit="s") as advance:
        while not done():
            passed = time.monotonic() - start
            if passed > seconds:
                return False
            advance(int(passed) - shown)
            shown = int(passed)
            time.sleep(0.05)
    return True


def finish(label: str, child: "subprocess.Popen[bytes]") -> int:
    """Wait for a child's exit status."""
    wait(label, lambda: child.poll() is not None)
    return child.returncode


def listens(pid: int, port: int) -> bool:
    import psutil

    with suppress(psutil.NoSuchProcess):
        sockets = psutil.Process(pid).net_connections("tcp4")
        return any(each.status == psutil.CONN_LISTEN and each.laddr.port == port for each in sockets)
    return False


def end(process: "psutil.Process", *, grace_seconds: float = 0) -> None:
    """End a process, by force once the grace has run out. psutil checks that its id was not used again."""
    if grace_seconds and _signal(process, process.terminate, grace_seconds):
        return
    if not _signal(process, process.kill, KILL_SECONDS):
        raise DatabaseError(
            f"Process {process.pid} of the managed database will not end. End it and try again."
        )


def _signal(process: "psutil.Process", send: Callable[[], None], seconds: float) -> bool:
    import psutil

    # Windows also denies access to a process that is already ending, so only the wait can tell.
    with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
        send()
    return wait("Stopping Neo4j", lambda: _has_ended(process), seconds)


def _has_ended(process: "psutil.Process") -> bool:
    """Not `wait`: a dead process stays a zombie for as long as the command that started it runs."""
    import psutil

    try:
        # A zombie's files and ports are free once its other threads have gone too.
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        )
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)
