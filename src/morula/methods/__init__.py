"""Each clustering method as its options and its search. Nothing here imports scikit-learn, which is slow to load."""
