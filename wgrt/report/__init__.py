"""What stands behind `wgrt report`. None of it is public.

`supervisor.py` runs each of `parts.py` as a `child.py`, and `document.py` writes what came back.
"""
