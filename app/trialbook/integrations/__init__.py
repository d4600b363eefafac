"""Trials from other tools: `optuna` and `mlflow`. Each needs the extra of its name."""
