"""The k-modes family straight from the equations. X holds levels from 0, and Z is [cluster, column]."""

import numpy as np


def mismatches(X, Z):
    """[row, cluster, column]: 1 where the row differs from the mode."""
    return (X[:, None, :] != Z[None, :, :]).astype(float)


def memberships(distances, alpha):
    u = np.zeros(distances.shape)
    for i, row in enumerate(distances):
        u[i] = row == 0 if (row == 0).any() else row ** (-1 / (alpha - 1))
    return u / u.sum(axis=1, keepdims=True)


def modes(X, resp):
    """In each column, the level with the most of each cluster's `resp[row, cluster]`."""
    Z = np.zeros((resp.shape[1], X.shape[1]), int)
    for cluster, column in np.ndindex(Z.shape):
        Z[cluster, column] = np.bincount(X[:, column], resp[:, cluster]).argmax()
    return Z


def cao(X, k):
    density = sum(np.bincount(column)[column] for column in X.T)
    chosen = [density.argmax()]
    while len(chosen) < k:
        nearest = mismatches(X, X[chosen]).sum(axis=2).min(axis=1)
        chosen.append((nearest * density).argmax())
    return X[chosen]


def kmodes_step(X, Z):
    labels = mismatches(X, Z).sum(axis=2).argmin(axis=1)
    return modes(X, np.eye(len(Z))[labels]), labels


def fkm(X, Z, alpha):
    while True:
        distances = mismatches(X, Z).sum(axis=2)
        u = memberships(distances, alpha)
        new_modes = modes(X, u**alpha)
        if np.array_equal(new_modes, Z):
            return Z, u, (u**alpha * distances).sum()
        Z = new_modes


def frequency_mismatches(X, Z):
    """The mismatches of IWFKM. Each costs q(x) + q(z), where q is the chance that two rows both hold the level."""
    n = len(X)
    delta = mismatches(X, Z)
    for column in range(X.shape[1]):
        counts = np.bincount(X[:, column])
        q = counts * (counts - 1) / (n * (n - 1))
        delta[:, :, column] *= q[X[:, column], None] + q[Z[:, column]]
    return delta


def weighted_fkm(X, Z, alpha, beta, steps, hesitation=None):
    """WFKM or, with `hesitation`, IWFKM. Returns the state that the last step starts from."""
    delta = frequency_mismatches if hesitation else mismatches
    w = np.full(X.shape[1], 1 / X.shape[1])
    u = memberships(delta(X, Z) @ w**beta, alpha)
    for _ in range(steps - 1):
        if hesitation:
            u = 1 - (1 - u**hesitation) ** (1 / hesitation)
        resp = u**alpha
        Z = modes(X, resp)
        w = np.einsum("ij,ijl->l", resp, delta(X, Z)) ** (-1 / (beta - 1))
        w /= w.sum()
        u = memberships(delta(X, Z) @ w**beta, alpha)
    return Z, u, w


def one_hot(labels):
    return np.hstack([column[:, None] == np.unique(column) for column in labels.T]).astype(float)
