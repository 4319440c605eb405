"""What the desk shows of a live store, and what its buttons do.

Start with lists.py and views.py for the first, and corrections.py for the second. api/desk.py
has the routes.
"""
