"""Each stage's automatic plan, the confirmation, FeatureEngineer and load."""
