"""The store in Redis, which may be a single server, a cluster, or a group behind Sentinel."""
