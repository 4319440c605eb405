"""Reads records whose schemas lie in a registry with Confluent's interface."""
