"""The background process that stops an idle server, and cleans up after a command that was killed."""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from . import java, locks, running, shut_down
from .home import Home, ServerInfo

TICK_SECONDS = 1.0
# Closed connections stay listed for a minute or more, so looking this often misses none.
SOCKET_SECONDS = 20.0


class IdleTimer:
    def __init__(self, home: Home) -> None:
        self._home, self._mtime = home, 0
        self.used_at = self._polled_at = time.monotonic()
        self._sockets: set[object] = set()

    def has_expired(self, server: ServerInfo) -> bool:
        now = time.monotonic()
        if self._used_by_command():
            self.used_at = now
        if now - self.used_at >= server.idle_seconds or now - self._polled_at >= SOCKET_SECONDS:
            self._polled_at = now
            if self._used_by_client(server):
                self.used_at = now
        return now - self.used_at >= server.idle_seconds

    def _used_by_command(self) -> bool:
        before = self._mtime
        with suppress(OSError):
            self._mtime = self._home.last_used_file.stat().st_mtime_ns
        return bool(locks.held_pins(self._home.leases)) or self._mtime != before

    def _used_by_client(self, server: ServerInfo) -> bool:
        """Whether any program is connected, or has been since the last look."""
        try:
            sockets = [(each.laddr, each.raddr, each.status) for each in psutil.net_connections("tcp4")]
        except psutil.AccessDenied:
            # macOS lists only the open connections of one's own processes.
            own = psutil.Process(server.pid).net_connections("tcp4")
            sockets = [(each.laddr, each.raddr, each.status) for each in own]
        current = {(a, b): state for a, b, state in sockets if a and b and server.port in (a.port, b.port)}
        before, self._sockets = self._sockets, set(current)
        return psutil.CONN_ESTABLISHED in current.values() or not self._sockets <= before


def watch(home: Home) -> None:
    # Commands test this lock by taking it for a moment, hence the wait.
    if not (watcher_lock := locks.try_lock(home.watcher_lock_file, 1)):
        return
    timer = IdleTimer(home)
    while home.stores.exists():
        # A full disk or a vanishing process must not leave the server unwatched.
        with suppress(OSError, psutil.Error):
            if server_lock := locks.try_lock(home.lock_file):
                try:
                    if not (server := running(home)) or timer.has_expired(server):
                        shut_down(home)
                        # Before the server lock, so that the next command sees that it needs a new watcher.
                        watcher_lock.release()
                        return
                    home.remove_leftovers()
                finally:
                    server_lock.release()
            else:
                timer.used_at = time.monotonic()
        time.sleep(TICK_SECONDS)
    java.end(home.java_tag)  # The home was deleted.


if __name__ == "__main__":
    watch(Home(Path(sys.argv[1].partition("=")[2])))
