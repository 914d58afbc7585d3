"""Stage `imbalance` with no CVXOPT: SMO on the maximal violating pair, counting loops, lists for
answers, and a threshold halfway between two scores."""

from collections import Counter


def balanced_weights(y):
    sizes = Counter(y)
    return [len(y) / (len(sizes) * sizes[label]) for label in y]


def solve_weighted_dual(K, y, C):
    K, y, C = K.tolist(), y.tolist(), C.tolist()
    points = range(len(y))
    alpha, wanted = [0.0] * len(y), list(y)  # wanted[k] is the b that puts point k on the margin

    def room(k, direction):
        return C[k] - alpha[k] if direction * y[k] > 0 else alpha[k]

    while True:
        i = max((k for k in points if room(k, 1) > 1e-12), key=wanted.__getitem__)
        j = min((k for k in points if room(k, -1) > 1e-12), key=wanted.__getitem__)
        if wanted[i] - wanted[j] <= 1e-4:
            return alpha, (wanted[i] + wanted[j]) / 2
        eta = max(K[i][i] + K[j][j] - 2 * K[i][j], 1e-12)
        step = min((wanted[i] - wanted[j]) / eta, room(i, 1), room(j, -1))
        alpha[i] += y[i] * step
        alpha[j] -= y[j] * step
        for k in points:
            wanted[k] -= step * (K[i][k] - K[j][k])


def class_recalls(y, predicted):
    table = Counter(zip(y, predicted, strict=True))
    return [table[c, c] / (table[c, c] + table[c, -c]) for c in (-1, 1)]


def rates(y, scores, threshold):
    kept, found = class_recalls(y, [1 if score >= threshold else -1 for score in scores])
    return 1 - kept, found


def roc_points(y, scores):
    thresholds = [float("inf"), *sorted(set(scores), reverse=True)]
    return zip(*(rates(y, scores, t) for t in thresholds), strict=True)


def best_threshold(y, scores):
    rising = sorted(set(scores))
    best, lead = rising[0] - 1, 0
    for k in range(1, len(rising)):
        middle = (rising[k - 1] + rising[k]) / 2
        fpr, tpr = rates(y, scores, middle)
        if tpr - fpr >= lead:
            best, lead = middle, tpr - fpr
    return best
