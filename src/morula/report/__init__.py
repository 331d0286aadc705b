"""A plain summary of a clustering, and its renderings as text, as a page and as plots."""
