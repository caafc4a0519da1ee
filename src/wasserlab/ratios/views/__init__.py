"""Views of a table: simple statistics that each look for one kind of difference, and say where."""
