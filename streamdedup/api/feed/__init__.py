"""A feed without repeats: feeds are polled into the store, and its states are served as Atom."""
