"""SMO in plain Python. The constructor takes one table with the label last, and predicts by row."""


class Machine:
    def __init__(self, data, cost):
        self.rows = [list(row[:-1]) for row in data]
        self.signs = [row[-1] for row in data]
        self.cost = cost

    def train(self):
        rows, signs, everyone = self.rows, self.signs, range(len(self.rows))
        a, w = [0.0] * len(rows), [0.0] * len(rows[0])
        while True:
            own = [signs[k] - dot(w, rows[k]) for k in everyone]
            up = [self.cost - a[k] if signs[k] > 0 else a[k] for k in everyone]
            down = [self.cost - room for room in up]
            i = max((k for k in everyone if up[k] > 1e-12), key=own.__getitem__)
            j = min((k for k in everyone if down[k] > 1e-12), key=own.__getitem__)
            if own[i] - own[j] < 1e-3:
                break
            between = [p - q for p, q in zip(rows[i], rows[j], strict=True)]
            step = min((own[i] - own[j]) / max(dot(between, between), 1e-12), up[i], down[j])
            a[i] += signs[i] * step
            a[j] -= signs[j] * step
            w = [v + step * d for v, d in zip(w, between, strict=True)]
        self.w, self.b = w, (own[i] + own[j]) / 2

    def classify(self, row):
        return 1 if dot(self.w, row) + self.b > 0 else -1


def dot(p, q):
    return sum(a * b for a, b in zip(p, q, strict=True))
