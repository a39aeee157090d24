"""Train the models that ship in the package: python scripts/train_shipped.py DATA [STAGE...]

Each stage keeps its work in the work folder, and carries on from there if it is stopped.

  careful:  generate (texts), reader (the context encoder), judge (the RGCN), pronouns, names, careful
  fast:     teacher, fast
  grid:     grid
"""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

SCRIPTS = Path(__file__).parent
sys.path[:0] = [str(SCRIPTS.parent / "benchmarks"), str(SCRIPTS / "standard")]

import coreference_relation
import corpus
import lora
import name_rgcn
import sentence_rgcn
import thresholds
from distil import distil
from safetensors.torch import load_file, save_file
from sampler import Sampler
from workspace import ROOT, Workspace, arguments

import coherence
from coherence.graph import exports
from coherence.models.model_file import write_model
from coherence.models.standard import SentenceRGCN, StandardModel
from coherence.runtime import process
from coherence.training.datasets import Dataset

# News is scarce, so each of its documents counts three times.
NEWS_WEIGHT = 3
# The RGCN learns from the context encoder's examples after this step, when that is near its final form.
RGCN_FROM_STEP = 850


@dataclass
class Stages:
    space: Workspace
    target: Path

    @cached_property
    def work(self) -> Path:
        (folder := self.space.work / "reader").mkdir(exist_ok=True)
        return folder

    @property
    def encoder(self) -> Path:
        return self.work / f"reader-{lora.STEPS:05}.safetensors"

    @cached_property
    def examples(self) -> list:
        files = [
            file for file in sorted(self.work.glob("read-*.jsonl")) if int(file.stem[5:]) > RGCN_FROM_STEP
        ]
        return sentence_rgcn.examples(files, self.encoder, self.space)

    def generate(self) -> None:
        for genre in corpus.GENRES:
            corpus.parsed(self.space.data, self.work, genre)
        for kind in "continuations", "rewordings":
            subprocess.run(
                ["uv", "run", "--script", SCRIPTS / "standard" / "generate.py", kind, self.work], check=True
            )

    def reader(self) -> None:
        lora.tune(Sampler(self.space.data, self.work), self.work)

    def judge(self) -> None:
        if not (path := self.work / "judge-first.safetensors").exists():
            save_file(sentence_rgcn.trained(self.examples).state_dict(), path)

    def pronouns(self) -> None:
        rgcn = SentenceRGCN(sentence_rgcn.WITHOUT_COREFERENCE)
        rgcn.load_state_dict(load_file(self.work / "judge-first.safetensors"))
        model = StandardModel.from_file(sentence_rgcn.assembled(self.encoder, rgcn))
        save_file(
            coreference_relation.trained(model, self.space).state_dict(), self.work / "judge.safetensors"
        )

    def names(self) -> None:
        save_file(name_rgcn.trained(self.space).state_dict(), self.work / "names.safetensors")

    def careful(self) -> None:
        rgcn = SentenceRGCN(sentence_rgcn.WITH_COREFERENCE)
        rgcn.load_state_dict(load_file(self.work / "judge.safetensors"))
        chosen = thresholds.choose(sentence_rgcn.assembled(self.encoder, rgcn), self.space)
        model = sentence_rgcn.assembled(self.encoder, rgcn, chosen, self.work / "names.safetensors")
        write_model(self.target / "careful.safetensors", model)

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


# The careful model holds the fast one, so that comes first.
ORDER = "grid", "teacher", "fast", "generate", "reader", "judge", "pronouns", "names", "careful"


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
