"""What the desk shows of a live store, and what its buttons do. Its page is in tools/report."""
