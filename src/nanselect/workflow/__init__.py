"""What the pipelines need from Kedro: parameters, datasets, workers, the cache and error display."""
