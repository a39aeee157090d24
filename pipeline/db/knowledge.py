"""The commands that load, list, drop and look up facts, and run queries."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import kb_loaders

from ..errors import InputError, UsageError
from ..graph import names
from ..linking.linker import Linker
from ..linking.table import TableBuilder
from ..results import Fact, LoadedFile, Lookup, Match, Source
from ..runtime import progress
from ..runtime.files import cache
from . import STARTER, Client, corpora, facts, origins, queries, server
from .database import Database, Row

log = logging.getLogger("coherence")
_SUFFIXES = re.compile(
    r"(\.(gz|bz2|xz|zip|tar|tgz|7z|tsv|csv|txt|nt|ntx|ttl|jsonl?|rdf|xml))+$", re.IGNORECASE
)


@contextmanager
def opened(*, set_up: bool = True) -> Iterator[Database]:
    """The database, for one use."""
    with closing(Client()) as client, client.opened(write=set_up) as database:
        yield database


@contextmanager
def browser(port: int | None) -> Iterator[str]:
    """No lease is kept, so an open Browser does not hold up a bulk load."""
    from .server.browser import served

    server.require_managed("browse")
    with opened() as database:
        connection = database.connection
    with served(connection, queries.for_browser(), port) as address:
        yield address


def query(cypher: str | None, named: str | None, params: dict[str, object], write: bool) -> list[Row]:
    text, defaults = queries.named(named) if named is not None else (cypher or "", {})
    with closing(Client()) as client, client.opened(write=False) as database:
        if named is None:
            return queries.run(database, text, params, write=write)
        # This records the facts' digest, against which the queries tell what is stale.
        client.facts(database)
        rows = queries.run(database, text, defaults | params, write=False)
        return corpora.with_file_states(database, rows, params.get("id"))


def _locate(name: str, confirm: Callable[[str], bool] | None) -> tuple[Path, str | None]:
    """The file for an argument, fetched if it names a release, and that release's name."""
    path = Path(name)
    if name == "starter" and not path.is_file():
        return STARTER, name
    release = kb_loaders.RELEASES.get(name)
    if release and not path.is_file():
        from ..download import fetch, is_cached

        path = cache() / "releases" / release.filename
        about = f"{name} is {release.url} (size: {release.size}; licence: {release.licence})."
        if release.covers_only:
            log.warning("%s is a sample that covers only %s.", name, release.covers_only)
        if not is_cached(path):
            if confirm is None:
                log.info("%s", about)
            elif not confirm(about):
                raise InputError(f"{name} was not downloaded. Add --yes to accept its size and licence.")
        return fetch(release.url, path, label=name), name
    if not path.is_file():
        cause = "is a folder; name the files in it" if path.is_dir() else "does not exist; check the path"
        offered = ", ".join(key for key, known in kb_loaders.RELEASES.items() if not known.covers_only)
        raise InputError(f"{name} {cause}. Releases that can be named: {offered}.")
    return path, None


def _source_file(path: Path, release: str | None, source: str | None) -> facts.SourceFile:
    """A release is the same wherever it is installed or cached."""
    default = release or origins.stored_path(Path(_SUFFIXES.sub("", path.name) or path.name))
    identity = release or origins.identity(path.resolve())
    return facts.SourceFile(identity, origins.file_hash(path), source or default, named=bool(source))


def ingest(
    files: Sequence[str],
    source: str | None,
    options: kb_loaders.Options,
    confirm: Callable[[str], bool] | None,
    mode: str | None,
) -> list[LoadedFile]:
    if not files or source == "":
        raise UsageError("Give at least one knowledge file, and a source name that is not empty.")
    located = [_locate(name, confirm) for name in files]
    results: list[LoadedFile] = []
    registries: dict[str, dict[str, str]] = {}

    def fill(builder: TableBuilder, sources: Sequence[str]) -> None:
        for entries in registries.values():
            options.registry.known |= entries
        for name, (path, _), source in zip(files, located, sources, strict=True):
            options.registry.used = registries.setdefault(source, {})
            report = kb_loaders.Report()
            with progress.bar(f"Reading {path.name}", total=path.stat().st_size) as advance:
                found, aliases = builder.add(source, kb_loaders.read(path, options, report, advance))
            for line in (*report.notes, *report.examples):
                log.warning("%s", line)
            results.append(
                LoadedFile(
                    file=name,
                    source=source,
                    format=", ".join(report.formats),
                    facts=found,
                    aliases=aliases,
                    new=0,  # known once all the files are merged
                    skipped=report.skipped.total(),
                    reasons=dict(report.skipped),
                )
            )

    with closing(Client()) as client, client.changing() as writer:
        source_files = [_source_file(path, release, source) for path, release in located]
        try:
            loaded = facts.load(writer, source_files, fill, mode, registries=registries)
        except kb_loaders.LoaderError as error:
            raise InputError(f"{error} Nothing was loaded.") from None
    return [replace(result, new=new) for result, (_, new) in zip(results, loaded, strict=True)]


def sources() -> list[Source]:
    with closing(Client()) as client, client.opened(write=False) as database:
        found = client.facts(database).snapshot().sources
    return [Source(source=name, facts=n, aliases=aliases) for name, (n, aliases) in sorted(found.items())]


def drop(source: str) -> Source:
    with closing(Client()) as client, client.changing() as writer:
        dropped, aliases = facts.drop(writer, source)
    return Source(source=source, facts=dropped, aliases=aliases)


def lookup(phrases: Sequence[str], match: str, relatedness: str) -> Lookup:
    with closing(Client()) as client, client.opened(write=False) as database:
        index = client.facts(database).snapshot().index
        linker = Linker(index, match=match, relatedness=relatedness)
        keys, matched = {}, []
        for phrase in phrases:
            # There is no parse to say which is a name: one in lower case is, if nothing else fits.
            proper = not phrase.islower() or not linker.matches(names.phrase_key(phrase, proper=False), False)
            key = names.phrase_key(phrase, proper=proper)
            keys[key] = proper
            matched.append(linker.matches(key, proper))
        matches = [
            Match(phrase=phrase, entity=name, facts=-count)
            for phrase, entities in zip(phrases, matched, strict=True)
            for count, name in sorted((-int(index.degree[entity]), index.name(entity)) for entity in entities)
        ]
        if len(phrases) == 1:
            return Lookup(matches=matches, facts=[], relatedness=None)
        links = linker.links(keys)
        found = facts.between(database, linker.related_names(*matched))
        for link in links:
            # A link's entities run from the earlier key, and the path is shown from the first phrase.
            steps = link.entities[:: 1 if link.first == next(iter(keys)) else -1] if link.via else ()
            found += [row for step in steps for row in facts.between(database, [step]) if row not in found]
        strength = sum(link.relatedness for link in links)
        return Lookup(matches=matches, facts=[Fact(**row) for row in found], relatedness=float(strength))
