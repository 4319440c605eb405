"""The catalogue, which lets people sort, count and search a store's stories.

Start with reader.py, which asks it, and selection.py, which has the queries. filling.py keeps it
current, and file.py has its tables.

It is a SQLite file of its own, with an FTS5 index. Readers fill it from the change log, so it
costs writers nothing, and it can be deleted at any time. It holds numbers, unreadable terms and the
names of sources. Whatever is shown of an article is read from the store.
"""
