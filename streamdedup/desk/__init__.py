"""What the desk shows of a live store, and what its buttons do."""
