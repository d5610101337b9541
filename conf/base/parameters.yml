# The method, at its defaults. Change it for all data in conf/local/parameters.yml, for one data set in
# conf/NAME/parameters.yml (kedro run --env NAME), or for one run with --params. See docs/running.md.

data:                 # a table, a folder of Parquet files or a data card; empty means the flights example
output: data          # where a run writes, and where predict finds the model
settings:             # a steps.yml from an earlier run, to compute its features with nothing searched
# Any key of the data card may stand here too: target, id, time, group, drop and so on.

model: lightgbm       # lightgbm, random_forest or linear
effort: normal        # low, normal or high: how much the search tries
max_features: 100     # the most columns that the search may add
interpretable: false  # true allows only plain formulas, bins and group statistics
test_size: 0.2        # the share of rows set aside, where the card names no test table
threshold: 0.5        # the probability from which a binary model predicts the positive class
random_state: 0
n_jobs: -1            # every core
max_rows: 1000000     # training on a folder of Parquet files reads a sample of at most this many rows

# Each stage runs your steps, and then its automatic ones. conf/tutorial has examples.
creation: {auto: true, steps: []}
aggregation: {auto: true, steps: []}
search: {auto: true, steps: []}
encoding: {auto: true, steps: []}
scaling: {auto: true, steps: []}
selection: {auto: true, steps: []}

# For predict and transform.
format: parquet       # or csv
as_of:                # the moment of prediction, for rows that have no time column
scheduler:            # a Dask scheduler's address, for a folder; empty starts a cluster on this machine
worker_memory: auto   # the limit for each worker of that cluster, as in 2GB
