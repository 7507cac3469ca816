from nanselect.stats.folds import Fold, class_weights, make_folds, thin_rows, time_blocks

__all__ = ["Fold", "class_weights", "make_folds", "thin_rows", "time_blocks"]
