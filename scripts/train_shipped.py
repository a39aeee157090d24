"""Train the models that ship in the package: python scripts/train_shipped.py DATA [STAGE...]

Each stage keeps its work in the work folder, and carries on from there if it is stopped.

  careful:  names (the RGCN for wrong names), careful (the encoder, its heads and thresholds)
  fast:     teacher, fast
  grid:     grid
"""

import os
import sys
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

SCRIPTS = Path(__file__).parent
sys.path[:0] = [str(SCRIPTS.parent / "benchmarks"), str(SCRIPTS / "standard")]

# oneDNN's defaults are too few shapes for its kernels to be reused, and too many for its other cache's memory.
os.environ.update(ONEDNN_PRIMITIVE_CACHE_CAPACITY="4096", LRU_CACHE_CAPACITY="256")

import lora
import name_rgcn
import thresholds
from corpus import Corpus
from distil import distil
from prepare import prepared
from readings import Readings
from safetensors.numpy import load_file
from safetensors.torch import save_file
from sampler import Sampler
from workspace import ROOT, Workspace, arguments

import coherence
from coherence.graph import exports
from coherence.models.devices import cpu_has
from coherence.models.model_file import ModelFile, write_model
from coherence.models.standard import StandardModel
from coherence.runtime import process
from coherence.training.datasets import Dataset

# News is scarce, so each of its documents counts three times.
NEWS_WEIGHT = 3


@dataclass
class Stages:
    space: Workspace
    target: Path

    def names(self) -> None:
        if not (path := self.space.work / "names.safetensors").exists():
            save_file(name_rgcn.trained(self.space).state_dict(prefix="names."), path)

    def careful(self) -> None:
        self.names()
        corpus = Corpus(self.space)
        groups, tuned = prepared(self.space, corpus, Sampler(self.space, corpus).epoch()), lora.trainable()
        lora.fine_tune(tuned, groups, self.space.work / "careful.checkpoint")
        arrays = lora.arrays(tuned) | load_file(self.space.work / "names.safetensors")
        settings = {"method": "rgcn", "architecture": "deberta", "encoder": tuned.base.name}
        model = StandardModel.from_file(ModelFile(settings | {"thresholds": asdict(lora.UNSET)}, arrays))
        model.use_bfloat16 = cpu_has(b"avx512_bf16")
        chosen = asdict(thresholds.choose(Readings(model.to(tuned.device), self.space)))
        write_model(self.target / "careful.safetensors", ModelFile(settings | {"thresholds": chosen}, arrays))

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


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("stages", nargs="*", help="by default, all")
    parser.add_argument("--target", type=Path, default=ROOT / "pipeline" / "data", help="where the models go")
    asked = parser.parse_args()
    if unknown := set(asked.stages) - set(ORDER):
        parser.error(f"{min(unknown)} is no stage. Choose from: {', '.join(ORDER)}.")
    process.configure()
    stages = Stages(Workspace(asked.data, asked.work), asked.target)
    for name in asked.stages or ORDER:
        getattr(stages, name)()


if __name__ == "__main__":
    main()
