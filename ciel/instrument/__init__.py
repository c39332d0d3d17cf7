"""The one way to edit and rebuild a side. `builder.py` has the idea and an example."""
