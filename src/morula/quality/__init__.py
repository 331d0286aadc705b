"""How good a clustering is: indices, stability, whether there is structure, and what the clusters are like."""
