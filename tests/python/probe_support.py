"""Systems for the probes' tests, and an Ewald sum in NumPy that shares no product code."""

import itertools

import numpy as np
import openmm
from openmmpotmap import FieldProbes
from scipy.special import erf, erfc
from waterbox import COULOMB

BOX = np.array([[2.0, 0, 0], [0.7, 2.1, 0], [-0.8, 0.9, 1.9]])
CHARGES = np.tile([0.6, -0.4, -0.2], 4)
LABELS = np.arange(12) // 3


def lattice(reach):
    return np.array(list(itertools.product(range(-reach, reach + 1), repeat=3)))


def nearest(vector, box):
    if box is None:
        return vector
    images = vector - np.round(vector @ np.linalg.inv(box)) @ box + lattice(1) @ box
    return images[np.argmin(np.linalg.norm(images, axis=1))]


def unit_terms(site, positions, box, excluded):
    """The potential and field at a site of a unit charge at each position, indexed [source, 4]."""
    apart = np.array([nearest(site - position, box) for position in positions])
    alpha = 0 if box is None else 4.4 / np.linalg.det(box) ** (1 / 3)
    images = apart[:, None] + (np.zeros((1, 3)) if box is None else lattice(2) @ box)
    r = np.maximum(np.linalg.norm(images, axis=-1), 1e-9)
    is_left_out = np.isin(np.arange(len(positions)), excluded)[:, None] & (r == r.min(axis=1, keepdims=True))
    potential = np.where(is_left_out, -erf(alpha * r), erfc(alpha * r)) / r
    factor = np.where(r > 1e-9, potential + 2 * alpha / np.pi**0.5 * np.exp(-((alpha * r) ** 2)), 0) / r**2
    terms = np.column_stack([potential.sum(axis=1), (factor[..., None] * images).sum(axis=1)])
    if box is not None:
        k = 2 * np.pi * lattice(7)[lattice(7).any(axis=1)] @ np.linalg.inv(box).T
        k2, volume = (k**2).sum(axis=1), np.linalg.det(box)
        amplitude = 4 * np.pi / volume * np.exp(-k2 / (4 * alpha**2)) / k2
        terms[:, 0] += np.cos(apart @ k.T) @ amplitude - np.pi / (alpha**2 * volume)
        terms[:, 1:] += (np.sin(apart @ k.T) * amplitude) @ k
    return COULOMB * terms


def bond_by_source(positions, box, charges, a, b, excluded=()):
    """Each source's potential, field and projection, as the mean at two atoms, indexed [source, 5]."""
    terms = sum(unit_terms(positions[end], positions, box, [a, b, *excluded]) for end in (a, b)) / 2
    bond = nearest(positions[b] - positions[a], box)
    return np.asarray(charges)[:, None] * np.column_stack([terms, terms[:, 1:] @ bond / np.linalg.norm(bond)])


def gas(periodic=True, series=FieldProbes.TotalSeries, interval=0):
    """A System of free charges in four groups, with a bond probe and a particle probe."""
    system, probes = openmm.System(), FieldProbes()
    for _ in CHARGES:
        system.addParticle(10)
    system.setDefaultPeriodicBoxVectors(*BOX)
    probes.setCharges(CHARGES)
    probes.setBoundary(probes.Periodic if periodic else probes.Open)
    probes.setSampleInterval(interval)
    probes.addBondProbe(0, 1, [2])
    probes.addParticleProbe(5)
    probes.setGroups(LABELS)
    probes.setSeries(series)
    system.addForce(probes)
    return system, probes


def random_frames(count, seed=0):
    return np.random.default_rng(seed).uniform(0, 2, (count, len(CHARGES), 3))


def read_frames(frames, weights=None, **options):
    system, probes = gas(**options)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    for step, frame in enumerate(frames):
        context.setPositions(frame)
        context.setStepCount(10 * step)
        probes.addSample(context, 1 if weights is None else weights[step])
    return probes.getReadings(context)


def block_error(series, sizes):
    """The error of the mean as docs/errors.md defines it, for successive blocks of these sizes."""
    count, ends = len(sizes), np.cumsum(sizes)
    kept = [np.delete(series, range(end - size, end), axis=0) for end, size in zip(ends, sizes, strict=True)]
    changes = np.array([rest.mean(axis=0) for rest in kept]) - series.mean(axis=0)
    squares = (changes**2).sum(axis=0)
    correlation = (count * (changes[1:] * changes[:-1]).sum(axis=0) / squares + 1) / (count - 1)
    return np.sqrt(squares * (count - 1) / count * (1 + 1.5 * np.clip(correlation, 0, 1)))
