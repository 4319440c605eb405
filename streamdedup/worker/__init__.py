"""The Kafka worker: articles in, events out."""
