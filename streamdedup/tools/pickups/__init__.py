"""The `pickups` command: dispatches and a crawl go in, and tables of their uses come out."""
