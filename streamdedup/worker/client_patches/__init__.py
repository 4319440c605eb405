"""Everything that reaches into kafka-python's private parts.

pyproject.toml therefore admits only releases that the tests have passed on.
"""
