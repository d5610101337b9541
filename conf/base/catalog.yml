# Every path is under `output`. A run writes aside and moves all its files in when it has succeeded,
# which also holds for any dataset that you add here with such a filepath.

_utf8: &utf8
  fs_args:
    open_args_load: {mode: r, encoding: utf-8}
    open_args_save: {mode: w, encoding: utf-8}

# Handed from stage to stage, each with the data and settings that it came from.

dataset:
  type: featurekiln.datasets.checkpoints.IngestedDataset
  filepath: ${globals:output}/03_primary/dataset.json
  stage: ingest
  metadata: {kedro-viz: {layer: primary}}

findings:
  type: featurekiln.datasets.checkpoints.FindingsDataset
  filepath: ${globals:output}/03_primary/findings.json
  stage: ingest
  metadata: {kedro-viz: {layer: primary}}

raw_columns:
  type: featurekiln.datasets.checkpoints.DraftDataset
  filepath: ${globals:output}/03_primary/raw_columns.json
  stage: ingest
  metadata: {kedro-viz: {layer: primary}}

created:
  type: featurekiln.datasets.checkpoints.DraftDataset
  filepath: ${globals:output}/04_feature/stages/created.json
  stage: creation
  metadata: {kedro-viz: {layer: feature}}

aggregated:
  type: featurekiln.datasets.checkpoints.DraftDataset
  filepath: ${globals:output}/04_feature/stages/aggregated.json
  stage: aggregation
  metadata: {kedro-viz: {layer: feature}}

searched:
  type: featurekiln.datasets.checkpoints.DraftDataset
  filepath: ${globals:output}/04_feature/stages/searched.json
  stage: search
  metadata: {kedro-viz: {layer: feature}}

encoded:
  type: featurekiln.datasets.checkpoints.DraftDataset
  filepath: ${globals:output}/04_feature/stages/encoded.json
  stage: encoding
  metadata: {kedro-viz: {layer: feature}}

scaled:
  type: featurekiln.datasets.checkpoints.DraftDataset
  filepath: ${globals:output}/04_feature/stages/scaled.json
  stage: scaling
  metadata: {kedro-viz: {layer: feature}}

selected:
  type: featurekiln.datasets.checkpoints.DraftDataset
  filepath: ${globals:output}/04_feature/stages/selected.json
  stage: selection
  metadata: {kedro-viz: {layer: feature}}

choice:
  type: featurekiln.datasets.checkpoints.ChoiceDataset
  filepath: ${globals:output}/05_model_input/choice.json
  stage: selection
  metadata: {kedro-viz: {layer: model_input}}

evaluation:
  type: featurekiln.datasets.checkpoints.EvaluationDataset
  filepath: ${globals:output}/06_models/evaluation.json
  stage: modeling
  metadata: {kedro-viz: {layer: models}}

# For you.

features:
  type: featurekiln.datasets.files.TableDataset
  filepath: ${globals:output}/04_feature/features.parquet
  metadata: {kedro-viz: {layer: models}}

model:
  type: featurekiln.datasets.files.ModelDataset
  filepath: ${globals:output}/06_models/model
  metadata: {kedro-viz: {layer: models}}

predictions:
  type: featurekiln.datasets.files.TableDataset
  filepath: ${globals:output}/07_model_output/predictions.parquet
  metadata: {kedro-viz: {layer: model_output}}

new_features:
  type: featurekiln.datasets.files.TableDataset
  filepath: ${globals:output}/07_model_output/features.parquet
  metadata: {kedro-viz: {layer: model_output}}

data_card:
  type: text.TextDataset
  filepath: ${globals:output}/08_reporting/dataset.yml
  <<: *utf8
  metadata: {kedro-viz: {layer: reporting}}

metrics:
  type: json.JSONDataset
  filepath: ${globals:output}/08_reporting/metrics.json
  metadata: {kedro-viz: {layer: reporting}}

steps:
  type: yaml.YAMLDataset
  filepath: ${globals:output}/08_reporting/steps.yml
  save_args: {sort_keys: false, allow_unicode: true, default_flow_style: null, width: 110}
  <<: *utf8
  metadata: {kedro-viz: {layer: reporting}}

feature_dictionary:
  type: featurekiln.datasets.files.SheetDataset
  filepath: ${globals:output}/08_reporting/features.csv
  metadata: {kedro-viz: {layer: reporting}}

coefficients:
  type: featurekiln.datasets.files.SheetDataset
  filepath: ${globals:output}/08_reporting/coefficients.csv
  metadata: {kedro-viz: {layer: reporting}}

importance_chart:
  type: featurekiln.datasets.files.PictureDataset
  filepath: ${globals:output}/08_reporting/importance.png
  metadata: {kedro-viz: {layer: reporting}}

report:
  type: text.TextDataset
  filepath: ${globals:output}/08_reporting/report.html
  <<: *utf8
  metadata: {kedro-viz: {layer: reporting}}

experiment_results:
  type: featurekiln.datasets.files.SheetDataset
  filepath: ${globals:output}/08_reporting/experiments.csv
  metadata: {kedro-viz: {layer: reporting}}

experiment_importance:
  type: featurekiln.datasets.files.SheetDataset
  filepath: ${globals:output}/08_reporting/experiments_importance.csv
  metadata: {kedro-viz: {layer: reporting}}
