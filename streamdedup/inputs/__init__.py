"""From files and payloads, as users have them, to articles."""
