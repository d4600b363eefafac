"""What cells mean: dates, numbers, and their units."""
