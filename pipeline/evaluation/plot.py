"""Each method's result against document length."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ..results import Accuracy, Correlation
from ..runtime.files import replacing


def _value(row: Accuracy | Correlation) -> float:
    if isinstance(row, Accuracy):
        return row.accuracy
    return row.spearman if row.group_spearman is None else row.group_spearman


def plot(rows: Sequence[Accuracy | Correlation], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for method in dict.fromkeys(row.method for row in rows):
        points = [row for row in rows if row.method == method and row.length != "all"]
        lengths = [f"{row.length}\nn = {row.documents}" for row in points]
        axes.plot(lengths, [_value(row) for row in points], marker="o", label=method.replace("$", r"\$"))
        axes.fill_between(lengths, [row.low for row in points], [row.high for row in points], alpha=0.15)
    axes.set(xlabel="Sentences", ylabel="Accuracy (%)" if isinstance(rows[0], Accuracy) else "Spearman's rho")
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as draft:
        figure.savefig(draft, format=path.suffix[1:].lower(), dpi=150)
