"""Placebos: reruns of a backtest, or of a whole search, on data whose direction was randomised."""
