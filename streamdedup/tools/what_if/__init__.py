"""`what-if`, which shows what other settings would make of the articles in a store."""
