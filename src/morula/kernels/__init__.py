"""Compiled functions on plain arrays. They release the GIL and never write to a positional argument."""
