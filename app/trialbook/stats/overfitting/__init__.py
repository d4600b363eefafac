"""The probability of backtest overfitting."""
