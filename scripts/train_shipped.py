"""Train the models that ship in the package: python scripts/train_shipped.py DATA

The starter facts are left out, since they come from these very texts and link them better than any other.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "benchmarks"))

from distil import distil
from workspace import ROOT, Workspace, arguments

import coherence
from coherence.export import npz_file
from coherence.scorers.examples import Examples

# News is scarce, so each of its documents counts three times.
NEWS_WEIGHT = 3


def main() -> None:
    space = Workspace(**vars(arguments(__doc__).parse_args()))
    sections, leads, *news = (
        space.graphs(f"{name}/train", "open")
        for name in ("wikipedia_sections", "wikipedia_leads", "wikinews", "onestop")
    )
    target = ROOT / "pipeline" / "data"
    print(coherence.train([*news, sections], method="grid", output=target / "grid.safetensors"))
    corpora, teacher = [sections, leads, *news * NEWS_WEIGHT], space.work / "teacher.safetensors"
    if not teacher.exists():
        print(coherence.train(corpora, epochs=1, output=teacher))
    graphs = [built.graph for path in corpora for built in npz_file.read(path) if len(built.graph) > 1]
    print(distil(teacher, *Examples(graphs).split(0), target / "rgcn.safetensors"))


if __name__ == "__main__":
    main()
