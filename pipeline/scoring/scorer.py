"""The public face of the engine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from ..errors import UsageError
from ..explain.results import Explanation, Reordering
from ..options import ColumnKeywords, File, Files, MethodKeywords, RunOptions, Texts, listed
from ..results import ScoreRow
from ..runtime.files import replacing

if TYPE_CHECKING:
    from .inputs import Input


class Scorer:
    """Keeps the parser, the model and the facts loaded between calls. Threads may share it.

    It takes the options of `score`. Each call uses the facts as they are when it starts.
    """

    def __init__(
        self, *, store: bool = True, corpus: str | None = None, **options: Unpack[MethodKeywords]
    ) -> None:
        from .engine import Engine

        self._options, self._store, self._corpus = RunOptions(**options), store, corpus
        self._engine, self._closed = Engine(self._options), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the connection and of all that was loaded."""
        self._closed = True
        self._engine.close()

    def _input(
        self, files: Files | None, texts: Texts | None, columns: ColumnKeywords, corpus: str | None = None
    ) -> "Input":
        from ..readers import ReadOptions
        from .inputs import Input

        if self._closed:
            raise UsageError("This Scorer is closed. Use it inside its `with` block, or make another.")
        if fixed := columns.keys() - ColumnKeywords.__optional_keys__:
            raise UsageError(f"{min(fixed)} cannot be set for one call. Give it to Scorer().")
        return Input.of(listed(files), texts, replace(self._options, **columns).part(ReadOptions), corpus)

    def iter_scores(
        self,
        files: Files | None = None,
        /,
        *,
        texts: Texts | None = None,
        store: bool | None = None,
        corpus: str | None = None,
        keep: str | Sequence[str] = (),
        ray: str | None = None,
        prune: bool = False,
        **columns: Unpack[ColumnKeywords],
    ) -> Iterator[ScoreRow]:
        """Like `score`, but yield each row as it is ready, in constant memory."""
        given = self._input(files, texts, columns, corpus or self._corpus)
        store = self._store if store is None else store
        return self._engine.score(given, store=store, keep=tuple(listed(keep)), ray=ray, prune=prune)

    def score(
        self,
        files: Files | None = None,
        /,
        *,
        texts: Texts | None = None,
        store: bool | None = None,
        corpus: str | None = None,
        keep: str | Sequence[str] = (),
        ray: str | None = None,
        prune: bool = False,
        **columns: Unpack[ColumnKeywords],
    ) -> list[ScoreRow]:
        """Score files, folders, exported graphs or `texts`: one row for each document, in order."""
        return list(
            self.iter_scores(
                files, texts=texts, store=store, corpus=corpus, keep=keep, ray=ray, prune=prune, **columns
            )
        )

    def explain(
        self,
        files: Files | None = None,
        /,
        *,
        texts: Texts | None = None,
        html: File | None = None,
        **columns: Unpack[ColumnKeywords],
    ) -> list[Explanation]:
        """Show where each document breaks and why. `html` names a report to write. Nothing is stored."""
        if html:
            from .inputs import check_output

            check_output(Path(html), listed(files), self._options.model)
        explanations = list(self._engine.explain(self._input(files, texts, columns)))
        if html:
            from ..explain.page import page

            with replacing(Path(html)) as draft:
                draft.write_text(page(map(vars, explanations)), encoding="utf-8", newline="\n")
        return explanations

    def reorder(
        self, files: Files | None = None, /, *, texts: Texts | None = None, **columns: Unpack[ColumnKeywords]
    ) -> list[Reordering]:
        """Search for the best order of the sentences in each paragraph. Nothing is stored."""
        return list(self._engine.reorder(self._input(files, texts, columns)))
