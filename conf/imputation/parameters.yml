# NNFS on the gaps as they are, against selection after deletion or imputation.
comparison: imputation
data_dir: data/paper_tables  # a table that is not here is downloaded into it

runs: [main, imputation]
target: target
time: none
folds: 3
k: 10
sizes: [10, 20]
mechanisms: [mcar, mar, mnar]
missing_rates: [0.3, 0.7]
classifiers: [random_forest, svm]
selectors:
  - nnfs
  - nnfs_after_deletion
  - nnfs_after_mean
  - nnfs_after_knn
  - nnfs_after_em
  - nnfs_after_iterative
  - nnfs_after_dae
  - nnfs_after_gain
  - random_forest_after_mean
  - random_forest_after_em

tables:
  mice: {input: mice.parquet, download: mice, groups: group}
  musk1: {input: musk1.parquet, download: musk1, groups: group}
  spambase: {input: spambase.parquet, download: spambase}
