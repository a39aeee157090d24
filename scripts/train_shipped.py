"""Train the models that ship in the package: python scripts/train_shipped.py DATA

The starter facts are left out, since they come from these very texts and link them better than any other.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "benchmarks"))

from workspace import ROOT, Workspace, arguments

import coherence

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
    print(
        coherence.train([sections, leads, *news * NEWS_WEIGHT], epochs=1, output=target / "rgcn.safetensors")
    )


if __name__ == "__main__":
    main()
