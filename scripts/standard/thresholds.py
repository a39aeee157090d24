"""Set where marks and verdicts begin, on sound passages of genres that training never saw."""

import held_out
import numpy as np
from readings import Readings
from workspace import Workspace

from coherence.evaluation import faults
from coherence.models.model_file import ModelFile
from coherence.models.standard import StandardModel
from coherence.models.verdicts import CLASSES, Thresholds

# Chosen from about twenty settings on the dev files. Sound passages often open as a mid-story start does.
WEIGHTS = dict(zip(CLASSES, (6, 2, 1.5, 4, 1.5, 2, 0.4, 1), strict=True))
# The shares of sound passages that may have a mark, a score that is not sound, and one that is broken.
MARKED, UNEVEN, BROKEN = 0.135, 0.10, 0.03


def choose(model: ModelFile, space: Workspace) -> Thresholds:
    model = StandardModel.from_file(model)
    model.thresholds, readings = Thresholds(WEIGHTS, 0, 0, 0), Readings(model, space)
    sound = [
        (case, score)
        for cases in held_out.cases(space.data, "dev").values()
        for case, score in zip(cases, readings.scores(readings.graphs(cases)), strict=True)
        if case.fault == faults.NONE
    ]
    weak = np.quantile([min(score.strengths[not case.opens :]) for case, score in sound], MARKED)
    uneven, broken = np.quantile([score.value for _, score in sound], [UNEVEN, BROKEN])
    return Thresholds(WEIGHTS, *(round(float(limit), 2) for limit in (weak, uneven, broken)))
