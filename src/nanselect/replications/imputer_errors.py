"""How well each imputer restores cells that were hidden on purpose."""

from time import process_time
from typing import Any

import numpy as np
import pandas as pd

from nanselect.errors import InputError
from nanselect.evaluation.experiment import Experiment, Failure, Runner
from nanselect.missingness.imputers import FILLERS, impute
from nanselect.missingness.masks import AS_IS, Scenario
from nanselect.preprocessing.columns import dense
from nanselect.preprocessing.encoding import Encoding
from nanselect.stats.scaling import Scaling


def check_imputers(experiment: Experiment, run: Runner) -> pd.DataFrame:
    """A row per imputer and scenario, measured on the first fold's training rows."""
    jobs = [(imputer, scenario) for scenario in experiment.masks if scenario != AS_IS for imputer in FILLERS]
    if not jobs:
        raise InputError("Imputers are checked on simulated gaps: give missing_rates, such as 0.3.")
    results = run(_imputer_error, experiment, jobs, "Checking imputers")
    return pd.DataFrame(
        {"imputer": imputer, "mechanism": scenario.mechanism, "missing_rate": scenario.rate, "error": np.nan}
        | ({"failure": result.message} if isinstance(result, Failure) else result)
        for (imputer, scenario), result in zip(jobs, results, strict=True)
    )


def _imputer_error(experiment: Experiment, imputer: str, scenario: Scenario) -> dict[str, Any]:
    """The root mean squared error on the hidden cells, in standard deviations of their columns."""
    whole, gappy = (experiment.cells(each, experiment.folds[0].model_train) for each in (AS_IS, scenario))
    encoding = Encoding.fit(whole)
    numeric = np.setdiff1d(np.arange(whole.shape[1]), list(encoding.levels))
    truth, values = (dense(encoding.transform(cells, numeric).values) for cells in (whole, gappy))
    start = process_time()
    filled = impute(values, imputer, experiment.seed)
    seconds = process_time() - start
    errors = ((filled - truth) / Scaling.standard(truth).spread)[np.isnan(values) & ~np.isnan(truth)]
    return {"error": float(np.sqrt(np.mean(errors**2))), "seconds": seconds}
