"""What the desk, the review page and the dossier share. Each is a single HTML file."""
