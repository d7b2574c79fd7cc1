"""Writes detest.json: SciPy's solution of each DETEST problem, and how often torchdiffeq's dopri5 calls its field.

    python detest.py > detest.json
"""
import json

import numpy as np
import scipy
import torch
import torchdiffeq
from scipy.integrate import solve_ivp

TIMES = [0.0, 7.3, 20.0]
TOLERANCES = [1e-3, 1e-6, 1e-9]
MASSES = np.array([0.000954786104043, 0.000285583733151, 0.0000437273164546, 0.0000517759138449, 0.00000277777777778])
PLANETS = [
    3.42947415189, 3.35386959711, 1.35494901715, 6.64145542550, 5.97156957878, 2.18231499728,
    11.2630437207, 14.6952576794, 6.27960525067, -30.1552268759, 1.65699966404, 1.43785752721,
    -21.1238353380, 28.4465098142, 15.3882659679,
    -0.557160570446, 0.505696783289, 0.230578543901, -0.415570776342, 0.365682722812, 0.169143213293,
    -0.325325669158, 0.189706021964, 0.0877265322780, -0.0240476254170, -0.287659532608, -0.117219543175,
    -0.176860753121, -0.216393453025, -0.0148647893090,
]


def planets(_, y):
    x, norm = y[:15].reshape(5, 3), np.linalg.norm
    acceleration = [
        -(1.00000597682 + MASSES[j]) * x[j] / norm(x[j]) ** 3
        + sum(MASSES[k] * ((x[k] - x[j]) / norm(x[k] - x[j]) ** 3 - x[k] / norm(x[k]) ** 3) for k in range(5) if k != j)
        for j in range(5)
    ]
    return np.concatenate([y[15:], 2.95912208286 * np.ravel(acceleration)])


def linear(matrix):
    return lambda _, y: matrix @ y, np.eye(len(matrix))[0]


def chain(rates):
    return linear(np.diag(np.append(-rates, 0)) + np.diag(rates, -1))


def diffusion(n):
    return linear(np.eye(n, k=-1) - 2 * np.eye(n) + np.eye(n, k=1))


def orbit(e):
    return lambda _, y: [*y[2:], *(-y[:2] / np.hypot(*y[:2]) ** 3)], [1 - e, 0, 0, np.sqrt((1 + e) / (1 - e))]


def torus(_, y):
    r = np.hypot(y[0], y[1])
    return [-y[1] - y[0] * y[2] / r, y[0] - y[1] * y[2] / r, y[0] / r]


PROBLEMS = {
    "A1": (lambda t, y: -y, [1]),
    "A2": (lambda t, y: -(y**3) / 2, [1]),
    "A3": (lambda t, y: y * np.cos(t), [1]),
    "A4": (lambda t, y: y / 4 * (1 - y / 20), [1]),
    "A5": (lambda t, y: (y - t) / (y + t), [4]),
    "B1": (lambda t, y: [2 * (y[0] - y[0] * y[1]), y[0] * y[1] - y[1]], [1, 3]),
    "B2": (lambda t, y: [y[1] - y[0], y[0] - 2 * y[1] + y[2], y[1] - y[2]], [2, 0, 1]),
    "B3": (lambda t, y: [-y[0], y[0] - y[1] ** 2, y[1] ** 2], [1, 0, 0]),
    "B4": (torus, [3, 0, 0]),
    "B5": (lambda t, y: [y[1] * y[2], -y[0] * y[2], -0.51 * y[0] * y[1]], [0, 1, 1]),
    "C1": chain(np.ones(9)),
    "C2": chain(np.arange(1.0, 10)),
    "C3": diffusion(10),
    "C4": diffusion(51),
    "C5": (planets, PLANETS),
    **{f"D{i + 1}": orbit(e) for i, e in enumerate([0.1, 0.3, 0.5, 0.7, 0.9])},
    "E1": (lambda t, y: [y[1], -y[1] / (t + 1) - (1 - 0.25 / (t + 1) ** 2) * y[0]], [0.671396707141803, 0.0954005144474744]),
    "E2": (lambda t, y: [y[1], (1 - y[0] ** 2) * y[1] - y[0]], [2, 0]),
    "E3": (lambda t, y: [y[1], y[0] ** 3 / 6 - y[0] + 2 * np.sin(2.78535 * t)], [0, 0]),
    "E4": (lambda t, y: [y[1], 0.032 - 0.4 * y[1] ** 2], [30, 0]),
    "E5": (lambda t, y: [y[1], np.sqrt(1 + y[1] ** 2) / (25 - t)], [0, 0]),
}


def evaluations(field, y0, tolerance):
    calls = 0

    def counted(t, y):
        nonlocal calls
        calls += 1
        return torch.tensor(np.array(field(t.item(), y.numpy())))

    times = torch.tensor(TIMES, dtype=torch.float64)
    torchdiffeq.odeint(counted, torch.tensor(y0), times, rtol=tolerance, atol=tolerance, method="dopri5")
    return calls


results = {}
for name, (field, y0) in PROBLEMS.items():
    y0 = np.array(y0, dtype=float)
    solution = solve_ivp(field, (0, 20), y0, "DOP853", TIMES, rtol=1e-13, atol=1e-14)
    results[name] = {"y": solution.y.T.tolist(), "evaluations": [evaluations(field, y0, tol) for tol in TOLERANCES]}
versions = {"scipy": scipy.__version__, "torchdiffeq": torchdiffeq.__version__}
print(json.dumps({"versions": versions, "times": TIMES, "tolerances": TOLERANCES, "problems": results}))
