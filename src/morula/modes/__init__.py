"""The k-modes family, k-means on levels, and latent classes: each a rule that asks for tallies."""
