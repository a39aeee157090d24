"""Loading side by side. On a short input, the parser, the model and Neo4j take longer to start than to run."""

import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context

from ..nlp.parser import Limit
from ..readers import Passage
from ..runtime import progress

_END = re.compile(r"[.?!]\S*\s+\S")


def looks_scorable(passage: Passage, limit: Limit) -> bool:
    """A text that is too short or too long is answered without the model, so none is loaded ahead for it."""
    return 2 <= (len(passage.sentences or ()) or 1 + len(_END.findall(passage.content))) <= limit.sentences


@contextmanager
def meanwhile(*loads: Callable[[], object]) -> Iterator[None]:
    """Call these in a thread, while the block waits for another process. If the block fails, they are left."""
    ended: Future[None] = Future()

    def load() -> None:
        try:
            for each in loads:
                each()
            ended.set_result(None)
        except BaseException as error:
            ended.set_exception(error)

    # An executor's thread would hold up Ctrl-C until a download had ended.
    threading.Thread(target=copy_context().run, args=(load,), daemon=True).start()
    yield
    with progress.bar("Loading the model", unit="s") as advance:
        while not wait([ended], 1).done:
            advance(1)
    ended.result()
