"""Selection, crossover and mutation: one loop for GFKM and for the DNA consensus."""
