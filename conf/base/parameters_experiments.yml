# kedro run --pipelines experiments. See docs/evaluation.md.
experiments:
  folds: 3
  max_rows: 10000  # a sample of the training rows, since the search runs again in every fold

  # Each entry crosses its feature sets, selectors and models. They default to all, none and the run's model.
  #   feature_sets: raw, all, each_stage, without_each_family
  #   selectors:    none, automatic, or any selection step, as a name or as {step: importance, top_k: 20}
  #   models:       lightgbm, random_forest, linear
  # For one run, in place of this grid: --params experiments.selectors=none+boruta
  grid:
    - feature_sets: [raw, each_stage, without_each_family]
    - selectors: [correlation, mutual_information, importance, {step: boruta, rounds: 12, trees: 20}]
    - feature_sets: [raw, all]
      models: [linear]
