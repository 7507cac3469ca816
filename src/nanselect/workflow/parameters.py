"""Every parameter of a run, grouped by the stage that it affects."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from nanselect.errors import InputError, unknown
from nanselect.evaluation.models.registry import DEFAULT_MODELS, MODELS
from nanselect.selectors.registry import SELECTORS, make_selector
from nanselect.tables.options import Names, ReadOptions

SUPERVISED_SELECTORS = ["nnfs", "chi2", "anova", "mutual_info"]
UNSUPERVISED_SELECTORS = ["nnfs_autoencoder"]
METRICS = ("balanced_accuracy", "accuracy", "average_precision", "roc_auc", "r2", "reconstruction_r2")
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


class Missingness(Seeded):
    missing_rates: Annotated[Annotated[list[Rate], Listed] | None, Auto] = Field(
        None, description="Shares of cells to remove, such as 0;0.3; default: suited to the table's size"
    )
    mechanisms: Annotated[list[Annotated[str, _among("mechanism", ("mcar", "mar", "mnar"))]], Listed] = Field(
        ["mcar"], min_length=1, description="How cells are removed: mcar, mar, mnar"
    )


class Preprocessing(Seeded):
    folds: Annotated[Annotated[int, Field(ge=2, le=MAX_FOLDS)] | None, Auto] = Field(
        None, description="How many folds; default: 5, or 3 above 1,500 rows"
    )
    scaling: Literal["standard", "unit"] = Field("standard", description="standard, or unit: (0, 1] with gaps at 0")


class Selection(Seeded, Sized):
    selector_options: dict[Label, dict[str, Any]] = Field(
        {}, description="Options by selector, such as selector_options.nnfs_paper.depth=3"
    )

    def method_of(self, label: str) -> tuple[str, dict[str, Any]]:
        """A label is a selector's name, or a name of the user's own whose options give its `method`."""
        options = dict(self.selector_options.get(label, {}))
        return options.pop("method", label), options


class Evaluation(Seeded, Sized):
    selectors: Annotated[Annotated[list[str], Field(min_length=1), Listed] | None, Auto] = Field(
        None, description="The selectors to compare; default: " + ";".join(SUPERVISED_SELECTORS)
    )
    classifiers: Annotated[list[Classifier], Listed] = Field(
        DEFAULT_MODELS, min_length=1, description="The models that score them; default: " + ";".join(DEFAULT_MODELS)
    )
    metric: Annotated[Annotated[str, _among("metric", METRICS)] | None, Auto] = Field(
        None, description=", ".join(METRICS[:-1]) + "; default: suited to the target"
    )


class Execution(Group):
    """How the work is done. None of this changes a result."""

    out: Annotated[str, BeforeValidator(str)] = Field("data", description="The root of everything a run writes")
    n_jobs: Count | Literal[-1] = Field(-1, description="Local workers; -1 uses every core")
    scheduler: Text = Field(None, description="The address of a Dask scheduler, such as tcp://host:8786")
    cache_mb: float = Field(2000, ge=0, description="The most that cached fits may take; 0 clears the cache")


STAGES: dict[str, type[BaseModel]] = {
    "ingestion": Ingestion,
    "missingness": Missingness,
    "preprocessing": Preprocessing,
    "selection": Selection,
    "evaluation": Evaluation,
}


class Settings(Execution, Evaluation, Selection, Preprocessing, Missingness, Ingestion):
    """One table's parameters. They are checked together, so that a misspelt name cannot pass unnoticed."""

    input: Text = Field(None, description="A file, or a dataset in the catalog; default: scikit-learn's digits")
    selection: Text = Field(None, description="For the apply pipeline: the selection.json of an earlier run")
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

    @model_validator(mode="after")
    def _known_selectors(self) -> Self:
        for label in [*(self.selectors or []), *self.selector_options]:
            name, options = self.method_of(label)
            if label == "all":
                raise InputError("The name 'all' is taken by the all-columns baseline. List the selectors to compare.")
            if name not in SELECTORS:
                raise unknown("selector", name, SELECTORS)
            if options:
                make_selector(name, **options)
        return self

    def part(self, group: type[BaseModel]) -> dict[str, Any]:
        return self.model_dump(mode="json", include=set(group.model_fields))
