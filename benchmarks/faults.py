"""The default model on everyday texts, on sound prose, and on faults that people marked."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import labelled
import numpy as np
from labelled import Labelled
from readings import Readings
from sklearn.metrics import roc_auc_score
from workspace import Workspace, arguments, print_only, publish

from coherence.models.load import load_model
from coherence.models.verdicts import CLASSES, Prediction
from coherence.options import MethodOptions
from coherence.results import prose_was_judged
from coherence.runtime import process

# What each kind of everyday fault should be called, where that is not its own name.
_NAMES = {"changed": "contradiction", "connective": "reference"}
# The corpus, the kinds that people marked, the class that should find them, and the sentences that are compared.
_MARKED = {
    "ChatProtect: contradictions": ("chatprotect", {"strong"}, "contradiction", slice(-1, None)),
    "QA-Feedback: `Redundant`": ("qa_feedback", {"Redundant"}, "repeat", slice(1, None)),
    "D2T: `Repetitive`": ("d2t_eval", {"Repetitive"}, "repeat", slice(1, None)),
    "D2T: `Incoherent`": ("d2t_eval", {"Incoherent"}, None, slice(None)),
}


def _percent(flags: Sequence[bool]) -> str:
    return f"{100 * np.mean(flags):.0f}" if flags else ""


def everyday(space: Workspace, readings: Readings, part: str) -> None:
    kinds, *versions = zip(*labelled.everyday(space, part), strict=True)
    sound, faulty = (readings.scores([text.graph for text in side]) for side in versions)
    groups = defaultdict(lambda: defaultdict(list))
    for kind, text, before, after in zip(kinds, versions[1], sound, faulty, strict=True):
        right = [mark.fault for mark in after.marks if mark.index in text.faulty]
        outcome = {
            "Fault marked": [bool(right)],
            "Of those, named": [_NAMES.get(kind, kind) in right] * bool(right),
            "Scores lower": [after.value < before.value],
            "Sound version marked": [bool(before.marks)],
        }
        for name, flags in outcome.items():
            groups[kind][name] += flags
            groups["all"][name] += flags
    names = [*sorted(set(kinds)), "all"]
    rows = (
        [name, len(groups[name]["Fault marked"]), *map(_percent, groups[name].values())] for name in names
    )
    publish("everyday", ["Fault", "Texts", *outcome], rows)


def sound(space: Workspace, readings: Readings, part: str) -> None:
    rows = []
    for genre, graphs in labelled.sound(space, part).items():
        scores = readings.scores(graphs)
        judged = sum(
            len(graph) - score.unjudged
            for graph, score in zip(graphs, scores, strict=True)
            if prose_was_judged(score.reason)
        )
        verdicts, marks = (
            Counter(score.verdict for score in scores),
            sum(len(score.marks) for score in scores),
        )
        counts = (verdicts[name] for name in ("sound", "uneven", "broken", None))
        rows.append([genre, f"{100 * marks / judged:.2f}", *counts])
    header = ["Genre", "Marks in 100 sentences", "`sound`", "`uneven`", "`broken`", "No verdict"]
    publish("sound", header, rows)


def _probabilities(prediction: Prediction, name: str | None) -> np.ndarray:
    """Of this class, or of any."""
    odds = prediction.odds
    return (odds[:, CLASSES.index(name)] if name else odds.sum(1)) / (1 + odds.sum(1))


def _auc(texts: Sequence[Labelled], compared: slice, values: Callable[[int], Sequence[float]]) -> str:
    labels = [i in text.faulty for text in texts for i in range(len(text.graph))[compared]]
    return f"{roc_auc_score(labels, np.concatenate([values(k)[compared] for k in range(len(texts))])):.2f}"


def _marked_row(readings: Readings, texts: Sequence[Labelled], fault: str | None, compared: slice) -> list:
    graphs = [text.graph for text in texts]
    predictions, scores = readings.predictions(graphs), readings.scores(graphs)
    measures = (
        lambda k: _probabilities(predictions[k], fault),
        lambda k: -np.array(scores[k].strengths),
        lambda k: [len(sentence.tokens) for sentence in graphs[k].sentences],
    )
    return [len(texts), *(_auc(texts, compared, values) for values in measures)]


def marked(space: Workspace, readings: Readings, part: str) -> None:
    rows = []
    for label, (name, kinds, fault, compared) in _MARKED.items():
        # It is too small for its test file alone.
        parts = ("train", "dev", "test") if (name, part) == ("qa_feedback", "test") else (part,)
        rows.append(
            [label, *_marked_row(readings, labelled.marked(space, name, parts, kinds), fault, compared)]
        )
    header = ["Marked set", "Texts", "The fault's head", "Strength", "The sentence's length"]
    publish("marked", header, rows)


TABLES = {table.__name__: table for table in (everyday, sound, marked)}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(TABLES)}; by default all")
    parser.add_argument("--part", choices=("dev", "test"), default="test", help="dev is only printed")
    parser.add_argument("--model", help="careful or a file, whose tables are only printed")
    asked = parser.parse_args()
    if asked.model or asked.part == "dev":
        print_only()
    process.configure()
    space = Workspace(asked.data, asked.work)
    readings = Readings(load_model(MethodOptions(model=asked.model)).method(), space)
    for name in asked.tables or TABLES:
        TABLES[name](space, readings, asked.part)
