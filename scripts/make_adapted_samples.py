"""Adapt the default model to texts and to ratings, and record what all three give, for later releases' tests.

python scripts/make_adapted_samples.py tests/promises/adapted-N
"""

import hashlib
import json
import os
import random
import sys
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import coherence

ROOT = Path(__file__).parent.parent
SHIPPED = ROOT / "pipeline" / "data" / "careful.safetensors"
NOUNS = ["boat", "harbour", "mill", "river", "bridge", "farmer", "town", "storm", "road", "market", "horse"]
ENDINGS = ("Then the day ended.", "Hooray for that!")


def story(seed: int, size: int) -> list[str]:
    nouns = random.Random(seed).sample(NOUNS, size + 1)
    return [f"{'Then the' if i else 'Once a'} {nouns[i]} faced a {nouns[i + 1]}." for i in range(size)]


def write(path: Path, records: Iterable[object]) -> Path:
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def adapt(folder: Path) -> list[Path]:
    to_texts, to_ratings = folder / "texts.safetensors", folder / "ratings.safetensors"
    texts = write(folder / "texts.jsonl", ({"sentences": story(seed, 4)} for seed in range(40)))
    if not coherence.train(texts, from_model="standard", output=to_texts).epoch:
        sys.exit("Training changed no weight, so the sample would show nothing.")
    rated = (
        {"group": group, "stars": stars, "sentences": [*story(9 * group + stars, 2), ending]}
        for group in range(10)
        for stars, ending in enumerate(ENDINGS)
    )
    ratings = write(folder / "ratings.jsonl", rated)
    coherence.train(ratings, from_model="standard", rating_field="stars", output=to_ratings)
    return [to_texts, to_ratings]


def shrink(model: Path) -> str:
    """Leave out the tensors that it shares with the shipped model. Returns the whole file's SHA-256."""
    digest, shipped = hashlib.sha256(model.read_bytes()).hexdigest(), load_file(SHIPPED)
    with safe_open(model, "numpy") as file:
        header = file.metadata()
    own = {
        k: v for k, v in load_file(model).items() if k not in shipped or v.tobytes() != shipped[k].tobytes()
    }
    save_file(own, model, header)
    return digest


def results(graphs: Path, model: str | Path) -> list[dict[str, object]]:
    return [
        {
            "id": found.id,
            "score": found.score,
            "verdict": found.verdict,
            "strengths": [sentence.strength for sentence in found.sentences],
            "faults": [sentence.fault for sentence in found.sentences],
        }
        for found in coherence.explain(graphs, model=model)
    ]


def main() -> None:
    target = Path(sys.argv[1]).with_suffix(".tar.xz")
    if target.exists():
        sys.exit(f"{target} exists, and a sample is never remade. Name a new one.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.pop("NEO4J_URI", None)
        os.environ.update(COHERENCE_HOME=str(folder / "home"), COHERENCE_PRECISION="float32")
        graphs, wrong_name = folder / "graphs.npz", ROOT / "docs" / "wrong-name"
        try:
            models = adapt(folder)
            coherence.ingest_kb(wrong_name / "facts.csv")
            coherence.export([ROOT / "examples", wrong_name / "curie.txt"], to="npz", output=graphs)
        finally:
            coherence.db_stop()
        scores = {"standard": results(graphs, "standard")} | {m.name: results(graphs, m) for m in models}
        (folder / "scores.json").write_text(json.dumps(scores, indent=1))
        (folder / "digests.json").write_text(json.dumps({model.name: shrink(model) for model in models}))
        with tarfile.open(target, "w:xz") as archive:
            for file in (*models, graphs, folder / "scores.json", folder / "digests.json"):
                archive.add(file, file.name)
    print(f"{target}: {target.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
