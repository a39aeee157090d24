"""Checks a GPU against the CPU: the same scores, a little training, and how many documents a second.

    python benchmarks gpu DATA/corpora/wikipedia_sections/test.jsonl.gz

It needs no database, and exits with 1 if a check fails. `--device cpu` tries the script itself.
"""

import argparse
import math
import tempfile
import time
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import torch

import coherence
from coherence.readers import Passage, ReadOptions, read_texts
from coherence.scoring.parallel import cores

MODELS = ("standard", "fast")
TOLERANCE = 0.01

Texts = Mapping[str, str | tuple[str, ...]]


def scored(
    texts: Texts, model: str, device: str, jobs: int | None = None
) -> tuple[list[coherence.ScoreRow], float]:
    """The rows, and the seconds that they took, with the start of each process and the loading of the model."""
    start = time.perf_counter()
    rows = coherence.score(texts=texts, model=model, device=device, knowledge=False, store=False, jobs=jobs)
    return rows, time.perf_counter() - start


def agree(label: str, reference: list[coherence.ScoreRow], rows: list[coherence.ScoreRow]) -> bool:
    pairs = list(zip(reference, rows, strict=True))
    gaps = [
        abs((one.score or 0) - (other.score or 0))
        if (one.id, one.status) == (other.id, other.status)
        else math.inf
        for one, other in pairs
    ]
    verdicts = sum(one.verdict != other.verdict for one, other in pairs)
    passed = max(gaps) <= TOLERANCE and any(row.status == "ok" for row in rows)
    print(
        f"{'ok' if passed else 'FAILED'}: {label}: scores differ by at most {max(gaps):.1e}, "
        f"and {verdicts} of {len(pairs)} verdicts differ",
        flush=True,
    )
    return passed


def scores(texts: Texts, few: Texts, model: str, device: str) -> bool:
    reference, on_cpu = scored(texts, model, "cpu")
    rows, on_device = scored(texts, model, device)
    print(
        f"{model}: {len(texts) / on_cpu:.1f} documents a second on the cores, "
        f"and {len(texts) / on_device:.1f} with --device {device}"
    )
    alone = scored(few, model, device, jobs=1)[0]
    return agree(f"{model}, in workers", reference, rows) & agree(
        f"{model}, in one process", reference[: len(few)], alone
    )


def trains(few: Texts, model: str, device: str, folder: Path) -> bool:
    """What is trained on the device must give the same scores there and on the CPU."""
    graphs, output = folder / "graphs.npz", folder / f"{model}.safetensors"
    if not graphs.exists():
        coherence.export(texts=few, to="npz", output=graphs, knowledge=False)
    start = time.perf_counter()
    made = coherence.train(graphs, output=output, from_model=model, epochs=1, device=device, knowledge=False)
    print(
        f"{model}: one epoch on {made.examples} documents took {time.perf_counter() - start:.0f} s; "
        f"held-out accuracy {made.before:.1f}% before and {made.after:.1f}% after"
    )
    rows = [coherence.score(graphs, model=output, device=name, jobs=1) for name in ("cpu", device)]
    return agree(f"{model}, after training", *rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", help="a file or folder of documents")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--model", choices=MODELS, action="append", help="default: both")
    parser.add_argument("--documents", type=int, default=1_000, help="to score (default: 1,000)")
    parser.add_argument("--train-on", type=int, default=40, metavar="N", help="of those (default: 40)")
    options = parser.parse_args()
    passages = (item for item in read_texts([options.corpus], ReadOptions()) if isinstance(item, Passage))
    texts = {text.id: text.sentences or text.content for text in islice(passages, options.documents)}
    few = dict(islice(texts.items(), options.train_on))
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.exit(1, "Torch finds no CUDA GPU here. --device cpu tries the script without one.\n")
    cards = [torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())]
    print(
        f"torch {torch.__version__}, {cores()} cores, {', '.join(cards) or 'no GPU'}, {len(texts):,} documents"
    )
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        for model in options.model or MODELS:
            passed &= scores(texts, few, model, options.device)
            passed &= trains(few, model, options.device, Path(folder))
    parser.exit(not passed)
