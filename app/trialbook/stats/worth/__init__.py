"""What a pick is worth: its Sharpe ratio net of selection, and that figure after out-of-sample evidence."""
