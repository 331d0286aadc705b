"""Consensus functions, and the membrane systems that feed them."""
