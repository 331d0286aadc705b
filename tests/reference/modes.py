"""The k-modes family straight from the equations. X holds levels from 0, and Z is [cluster, column]."""

import numpy as np


def mismatches(X, Z):
    return (X[:, None, :] != Z[None, :, :]).astype(float)


def memberships(distances, alpha):
    u = np.zeros(distances.shape)
    for i, row in enumerate(distances):
        u[i] = row == 0 if (row == 0).any() else row ** (-1 / (alpha - 1))
    return u / u.sum(axis=1, keepdims=True)


def modes(X, pulls):
    return np.array([[np.bincount(column, pull).argmax() for column in X.T] for pull in pulls.T])


def cao(X, k):
    density = sum(np.bincount(column)[column] for column in X.T)
    chosen = [density.argmax()]
    while len(chosen) < k:
        chosen.append((mismatches(X, X[chosen]).sum(axis=2).min(axis=1) * density).argmax())
    return X[chosen]


def kmodes_step(X, Z):
    labels = mismatches(X, Z).sum(axis=2).argmin(axis=1)
    return modes(X, np.eye(len(Z))[labels]), labels


def fkm(X, Z, alpha):
    while True:
        distances = mismatches(X, Z).sum(axis=2)
        u = memberships(distances, alpha)
        if np.array_equal(moved := modes(X, u**alpha), Z):
            return Z, u, (u**alpha * distances).sum()
        Z = moved


def weighted_fkm(X, Z, alpha, beta, steps, hesitation=None):
    """WFKM or, with `hesitation`, IWFKM. Returns the state that the last step starts from."""
    n, w = len(X), np.full(X.shape[1], 1 / X.shape[1])
    q = [np.bincount(column) * (np.bincount(column) - 1) / (n * (n - 1)) for column in X.T]
    for step in range(steps):
        delta = mismatches(X, Z)
        if hesitation:
            delta *= np.stack([q[at][X[:, at], None] + q[at][Z[:, at]] for at in range(X.shape[1])], axis=2)
        u = memberships(delta @ w**beta, alpha)
        if step == steps - 1:
            break
        pulls = (1 - (1 - u**hesitation) ** (1 / hesitation) if hesitation else u) ** alpha
        Z = modes(X, pulls)
        delta = mismatches(X, Z)
        if hesitation:
            delta *= np.stack([q[at][X[:, at], None] + q[at][Z[:, at]] for at in range(X.shape[1])], axis=2)
        w = np.einsum("ij,ijl->l", pulls, delta) ** (-1 / (beta - 1))
        w /= w.sum()
    return Z, u, w


def one_hot(labels):
    return np.hstack([column[:, None] == np.unique(column) for column in labels.T]).astype(float)
