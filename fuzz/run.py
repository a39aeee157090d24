"""Fuzz one parser with atheris: python fuzz/run.py TARGET FOLDER

FOLDER keeps the corpus and one input for each distinct fault. A later run tries those inputs first.
"""

import argparse
import hashlib
import importlib
import logging
import os
import shutil
import sys
import time
import traceback
from pathlib import Path

import atheris
from target import Target

MODULES = {
    **dict.fromkeys(["prose", "tables", "json", "conll", "markup", "languages"], "documents"),
    "layout": "layout",
    **dict.fromkeys(["kb-tables", "rdf", "wordnet", "archives"], "kb_files"),
    "binary": "binary_files",
}
SLOW_SECONDS = 3


class Run:
    """Goes on past a fault, and stops by CPU time so that a busy machine does not shorten the run."""

    def __init__(self, target: Target, folder: Path, seconds: float) -> None:
        self._target, self._folder = target, folder
        self._started, self._seconds = time.process_time(), seconds
        self._inputs = 0
        self._faults: set[tuple[str, str, int | None]] = set()

    def try_input(self, data: bytes) -> None:
        self._inputs += 1
        before = time.process_time()
        try:
            self._target.check(data, self._folder / "scratch")
            assert time.process_time() - before < SLOW_SECONDS, "too slow"
        except Exception as error:
            self._keep(error, data)
        if (spent := before - self._started) >= self._seconds:
            print(
                f"{self._inputs:,} inputs in {spent:.0f} s of CPU: {len(self._faults)} fault(s)", flush=True
            )
            # libFuzzer takes any other way out for a crash.
            os._exit(bool(self._faults))

    def _keep(self, error: Exception, data: bytes) -> None:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        if (fault := (type(error).__name__, frame.filename, frame.lineno)) not in self._faults:
            self._faults.add(fault)
            path = self._folder / "faults" / hashlib.sha256(data).hexdigest()[:12]
            path.write_bytes(data)
            print(f"FAULT {path}", *traceback.format_exception(error), sep="\n", flush=True)


def forbid_network(event: str, arguments: object) -> None:
    """No file may make its parser open an address. Exiting keeps the parser from hiding the attempt."""
    if event in ("urllib.Request", "socket.connect", "socket.getaddrinfo"):
        sys.exit(f"FAULT {event} {arguments}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to libFuzzer.")
    parser.add_argument("target", choices=MODULES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=float, default=300, help="of CPU time (default: 300)")
    options, flags = parser.parse_known_args()
    with atheris.instrument_imports(include=["coherence", "kb_loaders"]):
        target = importlib.import_module(MODULES[options.target]).TARGETS[options.target]
    logging.disable(logging.WARNING)
    sys.addaudithook(forbid_network)

    folder = options.folder / options.target
    for name in ("corpus", "faults", "scratch"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    shutil.copytree(folder / "faults", folder / "corpus", dirs_exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (folder / "corpus" / f"seed-{number}").write_bytes(seed)
    escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in [" ", *target.words])
    (folder / "words").write_text("".join(f'"{word}"\n' for word in escaped))
    defaults = [f"-dict={folder}/words", f"-artifact_prefix={folder}/faults/", "-timeout=60", "-verbosity=0"]
    run = Run(target, folder, options.seconds)
    atheris.Setup([sys.argv[0], *defaults, *flags, str(folder / "corpus")], run.try_input)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
