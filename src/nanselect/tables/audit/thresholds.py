"""Every threshold on which one of the audit's decisions rests, with its reason."""

# Evidence
SIGNIFICANT = 3.5  # standard errors: luck gives this once in thousands of tests, and an audit makes a few hundred
MATERIAL = (
    0.3  # a correlation between linked rows: below it, knowing one row removes under a tenth of the other's variance
)
NEARLY_ALL = 0.9  # a pattern holds despite the few rows that break it in any real file
USUALLY = 0.75  # a pattern holds despite regular exceptions, as weekends are among working days
MOST = 0.5  # a majority
FEWEST_ROWS = 10  # fewer rows, pairs or moments show no pattern

# Groups
FEWEST_GROUPS = 5  # one for each fold
FINGERPRINT_COLUMNS = 3  # a category may well shift a column or two; a subject or a batch shifts more
RECOGNISED = 0.8  # the share of the information about a row's batch that its measurements give away
FLATTERY = 0.04  # a fall in a quick forest's score that other folds alone seldom give

# Leaks
FALSE_ALARM = 1e-4  # the chance of a leak warning on a table without a leak
STRAY_ROWS = 0.02  # the share of rows that may break a leak, as cells corrected by hand do
ROUNDING = 2e-3  # the share of a variance that rounding to a sixth of a deviation adds
MAX_DETERMINING = 4  # columns in one leak; with more, the search finds luck
WORTH_A_WARNING = 0.03  # the share of the target that gaps, or a column set aside, must explain
OTHER_UNITS = 5  # a ratio of spreads that a sample of ten rows does not reach by luck

# The target
CLASSES_PER_ROW = 0.6  # with more, most classes have a single row and cannot be both learned and scored
