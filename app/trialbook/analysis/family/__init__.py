"""Which trials a winner is judged against, and whether the search could have responded to them."""
