"""Times scikit-learn, unchanged, on `xp`'s arrays and on NumPy's. The results are checked.

python benchmarks/libraries.py
"""

import os

os.environ["SCIPY_ARRAY_API"] = "1"

import harness
import numpy as np
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge

from wgrt import xp

ROWS, COLUMNS, CLASSES = 50_000, 100, 5
RANDOMIZED = {"svd_solver": "randomized", "power_iteration_normalizer": "QR", "random_state": 0}
# Each takes the data and its labels, fits a model, and applies it.
WORK = {
    "`PCA(10)`": lambda x, y: PCA(10).fit_transform(x),
    'the same with `"full"`': lambda x, y: PCA(10, svd_solver="full").fit_transform(x),
    'the same with `"randomized"`': lambda x, y: PCA(10, **RANDOMIZED).fit_transform(x),
    '`Ridge(solver="svd")`': lambda x, y: Ridge(solver="svd").fit(x, y).predict(x),
    "`LogisticRegression`": lambda x, y: LogisticRegression().fit(x, y).predict_proba(x),
}


def row_for(title, work, on_host, on_device):
    results = {}

    def with_numpy():
        results["NumPy"] = work(*on_host)

    def with_wgrt():
        with config_context(array_api_dispatch=True):
            results["wgrt"] = work(*on_device).numpy()

    race = harness.race({"wgrt": with_wgrt, "NumPy": with_numpy}, rounds=3)
    error = np.abs(results["wgrt"] - results["NumPy"]).max() / np.abs(results["NumPy"]).max()
    assert error < 1e-3, f"{title} is off NumPy's by {error:.2g}"
    (own, _), (theirs, _) = race["wgrt"], race["NumPy"]
    return [title, f"{own * 1e3:.0f}", f"{theirs * 1e3:.0f}", f"{theirs / own:.2f}x"]


def main():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((ROWS, COLUMNS), np.float32)
    x *= np.linspace(1, 3, COLUMNS, dtype=np.float32)
    labels = (x[:, :CLASSES] + rng.standard_normal((ROWS, CLASSES))).argmax(axis=1)
    on_device = xp.asarray(x), xp.asarray(labels)
    rows = [row_for(title, work, (x, labels), on_device) for title, work in WORK.items()]
    header = [f"{ROWS:,} x {COLUMNS} float32, ms", "wgrt", "NumPy", "vs NumPy"]
    harness.print_table("scikit-learn", header, rows)


if __name__ == "__main__":
    main()
