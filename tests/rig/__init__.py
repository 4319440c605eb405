"""The programs and servers that tests and benchmarks run against."""
