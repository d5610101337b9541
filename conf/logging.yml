version: 1
disable_existing_loggers: false

handlers:
  terminal:
    class: logging.StreamHandler
    stream: ext://sys.stderr

loggers:
  kedro:
    level: CRITICAL  # ERROR would repeat each message; INFO shows every node, load and save
  featurekiln:
    level: INFO

root:
  handlers: [terminal]
