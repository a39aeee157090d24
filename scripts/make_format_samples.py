"""Write a small database, models and exports in today's formats, for later releases' tests to open.

python scripts/make_format_samples.py tests/promises/format-N
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import torch

import coherence
from coherence.db import server
from coherence.models.fast import FastModel
from coherence.models.model_file import write_model
from coherence.models.rgcn import RELATIONS
from coherence.training.order_models import new_paper_model

TEXTS = {
    "boat": "Ana bought a boat. The boat left the harbour. Ana sold the boat.",
    "gates": "Gates dropped out of college. Microsoft grew quickly. It hired Ana in 1990.",
}
FACTS = '\t<Bill_Gates>\t<created>\t<Microsoft>\t\n\t<Microsoft>\trdfs:label\t"MSFT"@eng\t\n'


def write_networks(folder: Path) -> None:
    """Weights that repeat a short pattern, so that the files shrink to almost nothing."""
    paper = new_paper_model(RELATIONS, {"boat": 0, "ana": 1}, np.eye(2, 4))
    for network in paper, FastModel(RELATIONS, layers=1, inner=8):
        with torch.no_grad():
            for number, weights in enumerate(p for p in network.parameters() if p.requires_grad):
                pattern = np.random.default_rng(number).normal(size=101) / weights.shape[-1] ** 0.5
                weights.copy_(torch.tensor(np.resize(pattern, weights.shape)))
        file = network.to_file()
        write_model(folder / f"{file.settings['architecture']}.safetensors", file)


def main() -> None:
    target = Path(sys.argv[1]).with_suffix(".tar.xz")
    if target.exists():
        sys.exit(f"{target} exists, and a sample is never remade. Name a new format.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ.pop("NEO4J_URI", None)
        os.environ["COHERENCE_HOME"] = str(folder / "home")
        try:
            # As a user's own server, it gets no starter facts.
            connection = server.connection()
            os.environ.update(NEO4J_URI=connection.uri, NEO4J_PASSWORD=connection.password)
            (folder / "facts.tsv").write_text(FACTS)
            coherence.ingest_kb(folder / "facts.tsv")
            coherence.score(texts=TEXTS, corpus="sample", method="reachability")
            for to in "npz", "dgl":
                coherence.export(corpus="sample", to=to, output=folder / f"graphs.{to}")
        finally:
            os.environ.pop("NEO4J_URI", None)
            server.stop()
        coherence.train(folder / "graphs.npz", method="grid", output=folder / "grid.safetensors")
        write_networks(folder)
        models = sorted(folder.glob("*.safetensors"))
        scores = {
            model.name: [row.score for row in coherence.score(folder / "graphs.npz", model=model)]
            for model in models
        }
        scores["reachability"] = [
            row.score for row in coherence.score(folder / "graphs.npz", method="reachability")
        ]
        (folder / "scores.json").write_text(json.dumps(scores, indent=1))

        def kept(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
            """Not the password or the accounts, nor the logs and settings, which name this machine's folders."""
            parts = Path(entry.name).parts
            private = {"password", "port", "system", "dbms", "logs", "conf", "run"}.intersection(
                parts
            ) or entry.name.endswith((".log", ".lock"))
            return None if private else entry

        with tarfile.open(target, "w:xz") as archive:
            archive.add(folder, ".", filter=kept)
    print(f"{target}: {target.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
