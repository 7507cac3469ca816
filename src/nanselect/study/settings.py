"""Every parameter of a run, grouped by the stage that it affects."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from nanselect.errors import InputError, unknown
from nanselect.evaluation.metrics import METRICS
from nanselect.evaluation.references import REFERENCES
from nanselect.missingness.imputers import IMPUTERS
from nanselect.missingness.simulation import MECHANISMS
from nanselect.models.registry import DEFAULT_MODELS, MODELS
from nanselect.replications.downloads import PUBLIC_TABLES
from nanselect.selectors.registry import SELECTORS, make_selector
from nanselect.tables.options import Names, ReadOptions

SUPERVISED_SELECTORS = ["nnfs", "chi2", "anova", "mutual_info"]
UNSUPERVISED_SELECTORS = ["nnfs_autoencoder"]
METRIC_NAMES = [name for names in METRICS.values() for name in names]
RUNS = ("main", "sensitivity", "imputation")
MAX_FOLDS = 100


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a whole number")
    return value


def _listed(value: Any) -> Any:
    """A list, "a;b;c" or one bare value."""
    entries = value.split(";") if isinstance(value, str) else value if isinstance(value, list) else [value]
    return list(dict.fromkeys(entry.strip() if isinstance(entry, str) else entry for entry in entries if entry != ""))


def _among(what: str, known: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise unknown(what, name, known)
        return name

    return AfterValidator(check)


Auto = BeforeValidator(lambda value: None if value == "auto" else value)
Listed = BeforeValidator(_listed)
Count = Annotated[int, Field(ge=1), BeforeValidator(_no_truth_value)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Label = Annotated[str, Field(pattern=r"^[\w-]+$")]  # part of a dataset's name and of its path
Text = Annotated[str | None, BeforeValidator(lambda value: None if value is None else str(value))]
# On a command line, target=7 arrives as a number and groups=false as a truth value.
Column = Annotated[str | int | None, BeforeValidator(lambda v: str(v) if isinstance(v, bool | float) else v)]
Classifier = Annotated[
    str,
    BeforeValidator(lambda name: "logistic_regression" if name == "ridge_regression" else name),
    _among("classifier", MODELS),
]


class Group(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Seeded(Group):
    seed: int = Field(0, ge=0, lt=2**31, description="Fixes every random choice")


class Sized(Group):
    k: Annotated[Count | None, Auto] = Field(None, description="How many columns, or auto")
    sizes: Annotated[Annotated[list[Count], Field(min_length=1), Listed] | None, Auto] = Field(
        None, description="The numbers of columns to score; default: a ladder up to k, or to 50"
    )


class Ingestion(ReadOptions):
    target: Column = Field(None, description="The column to predict, by name or position (-1 is the last)")
    task: Literal["auto", "classification", "regression"] = Field("auto", description="classification or regression")
    groups: Column = Field(None, description="The column naming a row's subject, or none; default: looked for")
    time: Column = Field(None, description="The column that orders the rows, rows, or none; default: looked for")
    ignore: Names = Field([], description="Columns never chosen")
    keep: Names = Field([], description="Columns always chosen")
    holdout: Column = Field(None, description="Your own split: a column of train and test, or a file of test rows")


class Missingness(Seeded):
    missing_rates: Annotated[Annotated[list[Rate], Listed] | None, Auto] = Field(
        None, description="Shares of cells to remove, such as 0;0.3; default: suited to the table's size"
    )
    mechanisms: Annotated[list[Annotated[str, _among("mechanism", MECHANISMS)]], Listed] = Field(
        ["mcar"], min_length=1, description="How cells are removed: mcar, mar, mnar"
    )


class Preprocessing(Seeded):
    folds: Annotated[Annotated[int, Field(ge=2, le=MAX_FOLDS)] | None, Auto] = Field(
        None, description="How many folds; default: 5, or 3 above 1,500 rows"
    )
    model_rows: int = Field(20_000, ge=10, description="The most rows that a model trains on; selectors see all")
    scaling: Literal["standard", "unit"] = Field("standard", description="standard, or unit: (0, 1] with gaps at 0")


class Selection(Seeded, Sized):
    selector_options: dict[Label, dict[str, Any]] = Field(
        {}, description="Options by selector, such as selector_options.nnfs_paper.depth=3"
    )

    def method_of(self, label: str) -> tuple[str, dict[str, Any]]:
        """A label is a selector's name, or a name of the user's own whose options give its `method`.

        A name such as anova_after_knn puts an imputer before the selector.
        """
        options = dict(self.selector_options.get(label, {}))
        name = options.pop("method", label)
        selector, after, imputer = str(name).partition("_after_")
        return ("imputed", {"selector": selector, "imputer": imputer} | options) if after else (name, options)


class Evaluation(Seeded, Sized):
    selectors: Annotated[Annotated[list[str], Field(min_length=1), Listed] | None, Auto] = Field(
        None, description="The selectors to compare; default: " + ";".join(SUPERVISED_SELECTORS)
    )
    classifiers: Annotated[list[Classifier], Listed] = Field(
        DEFAULT_MODELS, min_length=1, description="The models that score them; default: " + ";".join(DEFAULT_MODELS)
    )
    metric: Annotated[Annotated[str, _among("metric", METRIC_NAMES)] | None, Auto] = Field(
        None, description=", ".join(METRIC_NAMES[:-1]) + "; default: suited to the target"
    )
    references: Annotated[list[Annotated[str, _among("reference", REFERENCES[1:])]], Listed] = Field(
        [], description="More curves to compare with: random, pca, lda"
    )
    training_scores: bool = Field(False, description="Whether to score the training rows too")


class Sensitivity(Evaluation):
    depths: Annotated[list[Count], Listed] = Field([1, 2, 3, 4], min_length=1, description="For sensitivity: layers")
    widths: Annotated[list[Count], Listed] = Field([16, 64, 256], min_length=1, description="For sensitivity: units")


class Execution(Group):
    """How the work is done. None of this changes a result."""

    out: Annotated[str, BeforeValidator(str)] = Field("data", description="The root of everything a run writes")
    n_jobs: Count | Literal[-1] = Field(-1, description="Local workers; -1 uses every core")
    scheduler: Text = Field(None, description="The address of a Dask scheduler, such as tcp://host:8786")
    cache_mb: float = Field(2000, ge=0, description="The most that cached fits may take; 0 clears the cache")


class Work(Execution):
    """What a node needs to hand its fits to workers."""

    table: str | None = None  # named in progress lines where a run has several


# stage: (its parameters, the stage before it)
STAGES: dict[str, tuple[type[BaseModel], str | None]] = {
    "ingestion": (Ingestion, None),
    "missingness": (Missingness, "ingestion"),
    "preprocessing": (Preprocessing, "missingness"),
    "selection": (Selection, "preprocessing"),
    "evaluation": (Evaluation, "selection"),
    "sensitivity": (Sensitivity, "preprocessing"),
}


class Settings(Execution, Sensitivity, Selection, Preprocessing, Missingness, Ingestion):
    """One table's parameters. They are checked together, so that a misspelt name cannot pass unnoticed."""

    input: Text = Field(None, description="A file, or a dataset in the catalog; default: scikit-learn's digits")
    selection: Text = Field(None, description="For the apply pipeline: the selection.json of an earlier run")
    download: Annotated[str, _among("public table", PUBLIC_TABLES)] | None = Field(
        None, description="In conf: the public table to fetch when the input is absent"
    )
    runs: Annotated[list[Annotated[str, _among("run", RUNS)]], Listed] = Field(
        ["main"], min_length=1, description="What a bare run does: " + ", ".join(RUNS)
    )
    comparison: Literal["paper", "imputation", "nips"] | None = Field(
        None, description="In conf: the page that compares several tables"
    )
    tables: dict[Label, dict[str, Any]] = Field({}, description="In conf: several tables, each with its parameters")
    datasets: Names = Field([], description="Which of those tables to run; default: all")
    data_dir: Text = Field(None, description="The folder that holds those tables' files")

    @classmethod
    def checked(cls, parameters: dict[str, Any]) -> Self:
        try:
            return cls(
                **{
                    name: value
                    for name, value in parameters.items()
                    if value is not None or name not in cls.model_fields
                }
            )
        except ValidationError as error:
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        if fault["type"] == "extra_forbidden":
            raise unknown("parameter", fault["loc"][0], cls.model_fields)
        if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
            raise cause
        name, reason = str(fault["loc"][0]), fault["msg"].removeprefix("Value error, ")
        raise InputError(f"Bad parameter {name}={parameters[name]!r}: {reason[0].lower()}{reason[1:]}.")

    @field_validator("tables")
    @classmethod
    def _no_parameter_names(cls, tables: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in tables if name in cls.model_fields]:
            raise InputError(f"A table cannot be called {taken[0]!r}, which is a parameter's name.")
        return tables

    @model_validator(mode="after")
    def _known_selectors(self) -> Self:
        for label in [*(self.selectors or []), *self.selector_options]:
            name, options = self.method_of(label)
            if label in REFERENCES:
                raise InputError(f"{label!r} is a reference, not a selector: all is always scored; see references=.")
            for method in name, options.get("selector", name):
                if method not in SELECTORS:
                    raise unknown("selector", method, SELECTORS)
            if options.get("imputer", IMPUTERS[0]) not in IMPUTERS:
                raise unknown("imputer", options["imputer"], IMPUTERS)
            if options:
                make_selector(name, **options)
        return self

    def part(self, group: type[BaseModel]) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(group.model_fields))
