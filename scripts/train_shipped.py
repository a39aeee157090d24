"""Train the models that ship in the package: python scripts/train_shipped.py DATA [STAGE...]

Each stage keeps its work in the work folder, and carries on from there if it is stopped.

  careful:  names (the RGCN for wrong names), careful (the encoder, its heads and thresholds)
  fast:     teacher, fast
  grid:     grid

The stage `small` runs only when it is named. It distils careful into a small encoder, in the work folder.
"""

import os
import sys
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from random import Random

SCRIPTS = Path(__file__).parent
sys.path[:0] = [str(SCRIPTS.parent / "benchmarks"), str(SCRIPTS / "standard")]

# oneDNN's defaults are too few shapes for its kernels to be reused, and too many for its other cache's memory.
os.environ.update(ONEDNN_PRIMITIVE_CACHE_CAPACITY="4096", LRU_CACHE_CAPACITY="256")

import finish
import local_heads
import lora
import name_rgcn
import numpy as np
import prepare
import student
import thresholds
from batches import Group
from corpus import Corpus
from distil import distil
from readings import Readings
from safetensors.numpy import load_file
from safetensors.torch import save_file
from sampler import Sampler
from transfer import Transfer
from workspace import ROOT, Workspace, arguments

import coherence
from coherence.graph import exports
from coherence.models.devices import cpu_has
from coherence.models.model_file import ModelFile, read_model, write_model
from coherence.models.standard import StandardModel
from coherence.runtime import process
from coherence.training.datasets import Dataset

# News is scarce, so each of its documents counts three times.
NEWS_WEIGHT = 3
# As much as a window that judges its full share has room for.
CONTEXT_TOKENS = 212
# The windows that local heads recover on, their least tokens, and the groups of the last fine-tuning.
RECOVERY_WINDOWS, LONG, FINISH_GROUPS = 2_500, 150, 8_000


@dataclass
class Stages:
    space: Workspace
    target: Path

    def names(self) -> None:
        if not (path := self.space.work / "names.safetensors").exists():
            save_file(name_rgcn.trained(self.space).state_dict(prefix="names."), path)

    @cached_property
    def corpus(self) -> Corpus:
        return Corpus(self.space)

    @cached_property
    def groups(self) -> list[Group]:
        return prepare.prepared(self.space, self.corpus, Sampler(self.space, self.corpus).epoch())

    def careful(self) -> None:
        self.names()
        groups, tuned = self.groups, lora.trainable()
        lora.fine_tune(tuned, groups, self.space.work / "careful.checkpoint")
        names = load_file(self.space.work / "names.safetensors")
        self._write(self.target / "careful.safetensors", tuned, lora.arrays(tuned) | names)

    def small(self) -> None:
        examples = list(dict.fromkeys(window for group in self.groups for window in group.windows))
        genres = {
            genre: prepare.genre_windows(self.space, genre, rows)
            for genre, rows in self.corpus.genres.items()
        }
        file = read_model(self.target / "careful.safetensors")
        tuned = student.untrained(teacher := student.frozen(file))
        transfer = Transfer(
            examples, genres, prepare.variants(self.corpus), tuned.encoder.token_embeddings.weight
        )
        work, rng = self.space.work, Random(0)
        student.distil(tuned, teacher, student.Batches(transfer), work / "distil.checkpoint")
        stored = file.arrays.keys() & tuned.state_dict().keys() | lora.arrays(tuned).keys()
        long = [window for window in examples if len(window.tokens) > LONG]
        local_heads.recover(tuned, rng.choices(long, k=RECOVERY_WINDOWS), work / "local.checkpoint")
        groups = finish.draw(self.groups, FINISH_GROUPS, rng)
        finish.fine_tune(tuned, teacher, groups, work / "finish.checkpoint")
        arrays = {name: t.half().cpu().numpy() for name, t in tuned.state_dict().items() if name in stored}
        self._write(
            work / "small.safetensors",
            tuned,
            arrays,
            local_heads=tuned.encoder.local_heads,
            context_tokens=CONTEXT_TOKENS,
        )

    def _write(self, path: Path, tuned: StandardModel, arrays: dict[str, np.ndarray], **more: object) -> None:
        """With thresholds that are chosen for the weights as they are stored."""
        settings = {"method": "rgcn", "architecture": "deberta", "encoder": tuned.base.name, **more}
        model = StandardModel.from_file(ModelFile(settings | {"thresholds": asdict(lora.UNSET)}, arrays))
        model.use_bfloat16 = cpu_has(b"avx512_bf16")
        chosen = asdict(thresholds.choose(Readings(model.to(tuned.device), self.space)))
        write_model(path, ModelFile(settings | {"thresholds": chosen}, arrays))

    @cached_property
    def corpora(self) -> list[Path]:
        names = "wikipedia_sections", "wikipedia_leads", "wikinews", "onestop"
        sections, leads, *news = (self.space.graphs(f"{name}/train", "open") for name in names)
        return [sections, leads, *news * NEWS_WEIGHT]

    def grid(self) -> None:
        sections, _, *news = dict.fromkeys(self.corpora)
        print(coherence.train([*news, sections], method="grid", output=self.target / "grid.safetensors"))

    def teacher(self) -> None:
        if not (path := self.space.work / "teacher.safetensors").exists():
            print(coherence.train(self.corpora, epochs=1, output=path))

    def fast(self) -> None:
        graphs = [
            built.graph
            for path in self.corpora
            for built in exports.read_export(path)
            if len(built.graph) > 1
        ]
        teacher, output = self.space.work / "teacher.safetensors", self.target / "fast.safetensors"
        print(distil(teacher, *Dataset(graphs).split(0), output))


ORDER = "grid", "teacher", "fast", "names", "careful"
STAGES = *ORDER, "small"


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("stages", nargs="*", help="by default, all but small")
    parser.add_argument("--target", type=Path, default=ROOT / "pipeline" / "data", help="where the models go")
    asked = parser.parse_args()
    if unknown := set(asked.stages) - set(STAGES):
        parser.error(f"{min(unknown)} is no stage. Choose from: {', '.join(STAGES)}.")
    process.configure()
    stages = Stages(Workspace(asked.data, asked.work), asked.target)
    for name in asked.stages or ORDER:
        getattr(stages, name)()


if __name__ == "__main__":
    main()
