"""The space that a method measures in, and centres in it."""
