"""The background process that stops an idle server, and clears up after a command that was killed."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from . import lifecycle, locks, processes
from .home import Home, Record

TICK_SECONDS = 1.0
# Closed connections stay listed for a minute or more, so looking this often misses none.
SOCKET_SECONDS = 20.0


class Activity:
    """Tells for how long nobody has used the server."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._used = self._looked = time.monotonic()
        self._stamp = 0
        self._sockets: set[object] = set()

    def note(self) -> None:
        self._used = time.monotonic()

    def is_idle(self, record: Record) -> bool:
        if self._commands():
            self.note()
        now = time.monotonic()
        if now - self._used >= record.idle_seconds or now - self._looked >= SOCKET_SECONDS:
            self._looked = now
            if self._clients(record):
                self.note()
        return now - self._used >= record.idle_seconds

    def _commands(self) -> bool:
        before = self._stamp
        with suppress(OSError):
            self._stamp = self._home.last_used_file.stat().st_mtime_ns
        return bool(locks.live_leases(self._home)) or self._stamp != before

    def _clients(self, record: Record) -> bool:
        """Whether any program is connected, or has been since the last look."""
        try:
            sockets = [(each.laddr, each.raddr, each.status) for each in psutil.net_connections("tcp4")]
        except psutil.AccessDenied:
            # macOS lists only the open connections of one's own processes.
            servers = psutil.Process(record.pid).net_connections("tcp4")
            sockets = [(each.laddr, each.raddr, each.status) for each in servers]
        current = {
            (local, remote): state
            for local, remote, state in sockets
            if local and remote and record.port in (local.port, remote.port)
        }
        before, self._sockets = self._sockets, set(current)
        return psutil.CONN_ESTABLISHED in current.values() or not self._sockets <= before


def watch(home: Home) -> None:
    # Commands test this lock by taking it for a moment, hence the wait.
    duty = locks.try_lock(home.watcher_lock_file, 1)
    if duty is None:
        return
    activity = Activity(home)
    while home.stores.exists():
        # A full disk or a vanishing process must not leave the server unwatched.
        with suppress(OSError, psutil.Error):
            lock = locks.try_lock(home.lock_file)
            if lock is None:
                activity.note()
            else:
                try:
                    record = lifecycle.running(home)
                    if record is None or activity.is_idle(record):
                        lifecycle.shut_down(home)
                        # Before the other lock, so that the next command sees that it needs a new watcher.
                        duty.release()
                        return
                    home.remove_leftovers()
                finally:
                    lock.release()
        time.sleep(TICK_SECONDS)
    # The home was deleted, so there is nothing left to serve.
    for process in processes.find_all(processes.java_tag(home)):
        processes.end(process)


if __name__ == "__main__":
    watch(Home(Path(sys.argv[1].partition("=")[2])))
