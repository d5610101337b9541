version: 1
disable_existing_loggers: false

handlers:
  terminal:
    class: logging.StreamHandler
    stream: ext://sys.stderr

loggers:
  kedro:
    level: CRITICAL  # ERROR would repeat each message; INFO shows every node, load and save
  distributed:
    propagate: false  # Dask has a handler of its own, which it knows how to silence
  featurekiln:
    level: INFO

root:
  handlers: [terminal]
