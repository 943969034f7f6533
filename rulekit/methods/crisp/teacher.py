"""Smoothed targets for the search: what larger models predict for the training rows.

Searching on these instead of the labels stops the search from chasing noise. The teachers see
only the training rows, and the model keeps none of them.
"""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn import ensemble
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.tree import DecisionTreeRegressor

BOOSTED_TREES = 120
FOREST_TREES = 40
RIDGES = np.logspace(-1, 4, 11)
MOST_COLUMNS = 40
MOST_CATEGORIES = 50
MOST_DUMMIES = 300
GUIDE_LEAVES = 24
MIX = (0.5, 0.25, 0.25)


class Lesson(NamedTuple):
    columns: np.ndarray  # those worth searching
    thresholds: list[list[float]]  # for each column of the matrix, where a small tree cuts it
    targets: np.ndarray  # rows by classes, or by 1
    unexplained: float  # the share of the labels' variance that remains in held-out rows
    evidence: float  # that the columns tell anything, in standard errors


def parts(matrix, nominal, labels, weights, seed):
    design, owners, scales = _design(matrix, nominal)
    rows, classes = labels.shape
    y = labels[:, 1] if classes == 2 else labels[:, 0] if classes == 1 else labels
    mean = np.average(labels, axis=0, weights=weights)
    def wide(p):
        return np.c_[1 - p, p] if classes == 2 else p.reshape(len(p), -1)
    rng = np.random.default_rng(seed)
    total, count = np.zeros(labels.shape) + mean * .01, np.zeros(rows) + .01
    importance = np.zeros(design.shape[1])
    design32 = np.asfortranarray(design, dtype=np.float32)
    y2 = np.ascontiguousarray(y.reshape(rows, -1))
    share = max(np.sqrt(design.shape[1]), min(design.shape[1] / 3, 20))
    state = np.random.RandomState(seed)
    for _ in range(FOREST_TREES):
        drawn = rng.random(rows) < 0.5
        tree = DecisionTreeRegressor(max_features=int(share), min_samples_leaf=int(np.clip(rows // 300, 1, 5)), random_state=state)
        tree.fit(design32, y2, weights * drawn, check_input=False)
        total[~drawn] += wide(tree.predict(design32[~drawn], check_input=False))
        count += ~drawn
        importance += tree.feature_importances_
    forest = total / count[:, None]
    by_column = np.bincount(owners, importance, matrix.shape[1])
    kept = np.sort(np.argsort(-by_column, kind="stable")[:MOST_COLUMNS])
    own = np.isin(owners, kept)
    design, owners, scales = design[:, own], owners[own], scales[own]
    guide = DecisionTreeRegressor(max_leaf_nodes=GUIDE_LEAVES, min_samples_leaf=3, random_state=0).fit(design, y, weights).tree_
    thresholds = [[] for _ in nominal]
    for f, t in zip(guide.feature, guide.threshold):
        if f >= 0 and scales[f, 1]:
            thresholds[owners[f]].append(float(t * scales[f, 1] + scales[f, 0]))
    alpha, linear, loo = _ridge(design, labels, weights)
    codes = labels.argmax(axis=1)
    if classes > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            var = np.mean((loo - labels) ** 2)
            linear = LogisticRegression(C=1 / (alpha * var + 1e-3), max_iter=40, tol=1e-3).fit(design, codes, weights).predict_proba(design)
    per = classes if classes > 2 else 1
    rounds = max(5, BOOSTED_TREES // per)
    kind = ensemble.HistGradientBoostingRegressor if classes == 1 else ensemble.HistGradientBoostingClassifier
    cat = nominal[kept] & np.array([np.nanmax(matrix[:, c]) < 250 for c in kept])
    b = kind(learning_rate=min(.3, 0.08 * per ** .5), max_iter=rounds, max_leaf_nodes=12, early_stopping=True, n_iter_no_change=5, validation_fraction=.15, categorical_features=cat, max_features=.5, max_bins=255, min_samples_leaf=int(np.clip(rows // 20, 2, 20)), l2_regularization=1.0, random_state=seed)
    try:
        b.fit(matrix[:, kept], y if classes == 1 else codes, None if np.ptp(weights) == 0 else weights)
    except ValueError:
        b.set_params(early_stopping=False).fit(matrix[:, kept], y if classes == 1 else codes)
    boost = wide(b.predict(matrix[:, kept])) if classes == 1 else b.predict_proba(matrix[:, kept])
    return kept, thresholds, boost, linear, forest, loo


def teach(matrix, nominal, labels, weights, seed):
    kept, thresholds, boost, linear, forest, loo = parts(matrix, nominal, labels, weights, seed)
    mean = np.average(labels, axis=0, weights=weights)
    def loss(p):
        return weights @ ((labels - p) ** 2).sum(axis=1)
    held = (forest + loo) / 2
    unexplained = min(1, min(map(loss, (forest, loo, held))) / loss(mean))
    agree = ((held - mean) * (labels - mean)).sum(axis=1) * weights
    evidence = agree.sum() / np.sqrt((agree**2).sum() + 1e-12)
    targets = MIX[0] * boost + MIX[1] * linear + MIX[2] * forest
    share = LABELS(unexplained)
    return Lesson(kept, thresholds, (1 - share) * targets + share * labels, unexplained, evidence)


def LABELS(u):
    return 0


def _design(matrix, nominal):
    blocks, owners, scales = [], [], []
    for number, values in enumerate(matrix.T):
        empty = np.isnan(values)
        if nominal[number]:
            counts = np.bincount(values[~empty].astype(np.intp))
            common = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
            block = [values == code for code in common[counts[common] > 2][: max(1, len(counts) - 1)]]
        else:
            low, median, high = np.quantile(values[~empty], [0.005, 0.5, 0.995])
            if low == high:
                low, high = np.nanmin(values), np.nanmax(values)
            scaled = (np.clip(np.where(empty, median, values), low, high) - median) / (high - low or 1)
            sd = scaled.std() or 1
            blocks.append(scaled / sd / 2); owners.append(number); scales.append((median, 2 * sd * (high - low)))
            block = []
        if empty.sum() > 2:
            block.append(empty)
        blocks += block; owners += [number] * len(block); scales += [(0, 0)] * len(block)
    return np.array(blocks, dtype=float).T, np.array(owners), np.array(scales)


def _ridge(design, labels, weights):
    mean = np.average(labels, axis=0, weights=weights)
    centred = design - np.average(design, axis=0, weights=weights)
    strengths, axes = np.linalg.eigh((centred.T * weights) @ centred)
    turned = centred @ axes
    along, squares = (turned.T * weights) @ (labels - mean), turned**2
    fits = []
    for ridge in RIDGES:
        shrink = 1 / (np.abs(strengths) + ridge)
        fitted = mean + turned @ (along * shrink[:, None])
        leverage = np.minimum(weights * (squares @ shrink + 1 / weights.sum()), 0.999)
        fits.append((ridge, fitted, labels - (labels - fitted) / (1 - leverage)[:, None]))
    return min(fits, key=lambda fit: weights @ ((labels - fit[2]) ** 2).sum(axis=1))
