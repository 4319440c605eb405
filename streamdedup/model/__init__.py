"""The types and limits that every other folder shares. It imports none of them."""
