"""The search for pickups by meaning, which stands beside the search by text. See meaning/."""
