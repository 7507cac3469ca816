"""The answer in one sentence."""

from nanselect.evaluation.headline import Headline
from nanselect.evaluation.metrics import Metric
from nanselect.evaluation.study_table import StudyTable
from nanselect.tables.audit.roles import Findings

NUMBER_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
CLASSIFY = ("classify", "classifies", "a new {unit} correctly {score} of the time")
# metric: (verb after several columns, verb after one, the rest)
CLAIMS = {
    "balanced_accuracy": CLASSIFY,
    "accuracy": CLASSIFY,
    "average_precision": ("find", "finds", "new cases of {target} = {rare} with an average precision of {score}"),
    "roc_auc": ("rank", "ranks", "a new case of {target} = {rare} above any other {score} of the time"),
    "r2": ("explain", "explains", "{score} of the variance of {target} for a new {unit}"),
    "rank_correlation": ("order", "orders", "new cases by {target} with a rank correlation of {score}"),
    "reconstruction_r2": ("rebuild", "rebuilds", "{score} of the table's variance for a new {unit}"),
}


def in_words(count: int) -> str:
    return NUMBER_WORDS[count] if count < len(NUMBER_WORDS) else f"{count:,}"


def percent(share: float) -> str:
    """Whole percent, halves up; a decimal where rounding would claim none or all."""
    if 0.995 <= share < 1 or 0 < share < 0.005:
        return f"{min(max(100 * share, 0.1), 99.9):.1f}%"
    return f"{int((100 * share + 0.5) // 1)}%"


def opening_sentence(table: StudyTable, findings: Findings, metric: Metric, headline: Headline, k: int) -> str:
    several, one, rest = CLAIMS[metric.name]
    low, high = headline.interval
    rare = table.classes[metric.positive] if table.classes else None
    claim = rest.format(unit=findings.unit, target=findings.target, rare=rare, score=percent(headline.score))
    subject = "one column" if k == 1 else f"{in_words(k)} columns"
    sentence = f"{subject} chosen this way {one if k == 1 else several} {claim} "
    sentence += f"({percent(low)[:-1]} to {percent(high)}); chance is {percent(headline.chance)}"
    if headline.all_features is not None and table.n_columns > 1:
        sentence += f" and all {table.n_columns:,} columns give {percent(headline.all_features)}"
    return (
        f"{sentence[0].upper()}{sentence[1:]}."
        if headline.beats_chance
        else f"Nothing beats chance with confidence: {sentence}."
    )
