"""Methods that score each column without fitting a model.

They share one rule for gaps: measure the effect on a column's observed cells, then multiply it by the share of rows
observed. A gap explains nothing, so a column seen in four rows cannot beat a good complete one.
"""
