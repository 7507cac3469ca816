# A run prints its own progress and errors. Set kedro's level to INFO to follow each node and dataset.
version: 1
disable_existing_loggers: false
handlers:
  console:
    class: logging.StreamHandler
    stream: ext://sys.stderr
loggers:
  kedro:
    level: CRITICAL
  kedro_viz:
    level: ERROR
root:
  level: WARNING
  handlers: [console]
