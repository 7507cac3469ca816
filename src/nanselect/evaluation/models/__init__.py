"""The models that judge a set of columns. Each trains on a fold and predicts its held-out rows in one call."""
