"""Exact potentials around a dielectric sphere at the origin, in kT/e at 300 K, with the solver's default settings."""

import numpy as np
from scipy.integrate import solve_bvp
from scipy.special import eval_legendre, kv
from waterbox import COULOMB

KT = 0.00831446261815324 * 300
INSIDE, OUTSIDE, ION_RADIUS = 2, 78.54, 0.2
BJERRUM = COULOMB / KT / OUTSIDE


def kappa_of(salt):
    return np.sqrt(8 * np.pi * BJERRUM * 0.602214076 * salt)


def around(radius, count=2000):
    """Points from 1.4 to 5 Å outside."""
    random = np.random.default_rng(0)
    directions = random.normal(size=(count, 3))
    distances = random.uniform(radius + 0.14, radius + 0.5, (count, 1))
    return distances * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def kirkwood(points, positions, charges, radius, salt):
    """The linear equation, as a series. Between the sphere and the ions, a term is r^-(n+1) + mirrored r^n."""
    kappa, shell, r = kappa_of(salt), radius + ION_RADIUS, np.linalg.norm(points, axis=1)
    total = np.zeros(len(points))
    for n in range(40):
        x = kappa * shell
        falloff = (shell / r) ** 0.5 * kv(n + 0.5, kappa * r) / kv(n + 0.5, x) if salt else (shell / r) ** (n + 1)
        log_slope = n - x * kv(n + 1.5, x) / kv(n + 0.5, x) if salt else -n - 1
        mirrored = (log_slope + n + 1) / (n - log_slope) / shell ** (2 * n + 1)
        at_surface = mirrored * radius ** (2 * n + 1)
        strength = (2 * n + 1) / (INSIDE * n * (1 + at_surface) + OUTSIDE * (n + 1 - n * at_surface))
        inner = np.minimum(r, shell)
        radial = (inner ** (-n - 1.0) + mirrored * inner**n) * np.where(r < shell, 1, falloff)
        for position, charge in zip(positions, charges, strict=True):
            depth = np.linalg.norm(position)
            total += charge * strength * depth**n * radial * eval_legendre(n, points @ position / (r * depth))
    return COULOMB / KT * total


def charged_sphere(points, charge, radius, salt):
    """The nonlinear equation for a central charge, which is an ordinary differential equation."""
    kappa, shell, r = kappa_of(salt), radius + ION_RADIUS, np.linalg.norm(points, axis=1)
    nodes, guess = shell + np.linspace(0, 1, 200) ** 2 * 15 / kappa, np.zeros((2, 200))
    for share in np.linspace(0.25, 1, 4):
        field = share * charge * BJERRUM / shell**2
        solution = solve_bvp(
            lambda r, u: [u[1], kappa**2 * np.sinh(u[0]) - 2 * u[1] / r],
            lambda near, far, field=field: [near[1] + field, far[0]],
            nodes,
            guess,
            tol=1e-5,
        )
        assert solution.success
        nodes, guess = solution.x, solution.y
    return solution.sol(np.maximum(r, shell))[0] + charge * BJERRUM * (1 / np.minimum(r, shell) - 1 / shell)
