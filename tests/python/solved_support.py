"""AMOEBA and electrode systems, and sums of their sources in NumPy that share no product code."""

import copy
import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
import openmm
from openmm import app, unit
from openmmpotmap import CutoffPotentialMap
from probe_support import lattice
from scipy.special import erfc, erfcx
from waterbox import COULOMB, EDGE, charges_of, force_field, nonbonded, water

Amoeba = openmm.AmoebaMultipoleForce
VOLT = 96.48533212331001  # kJ/mol/e
TRICLINIC = np.array([[EDGE, 0, 0], [0.3, 2.0, 0], [-0.4, 0.5, 2.1]])


def plain(quantity):
    return np.array(quantity.value_in_unit_system(unit.md_unit_system) if unit.is_quantity(quantity) else quantity)


def force_of(system, kind):
    return next(force for force in system.getForces() if isinstance(force, kind))


def only_multipoles(system):
    """The other terms take OpenMM a minute to set up."""
    for i in reversed(range(system.getNumForces())):
        if not isinstance(system.getForce(i), Amoeba):
            system.removeForce(i)
    return system


def amoeba_water(box=None, count=8, polarization="mutual"):
    """The System and the Modeller."""
    method = app.NoCutoff if box is None else app.PME
    system, modeller = water("amoeba2018.xml", count, method, polarization=polarization)
    if box is not None:
        system.setDefaultPeriodicBoxVectors(*box)
    return only_multipoles(system), modeller


@functools.cache
def _peptide():
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    modeller = app.Modeller(pdb.topology, pdb.positions)
    residues = list(pdb.topology.residues())
    waters = [residue for residue in residues if residue.name == "HOH"]
    modeller.delete(waters[5:])
    system = only_multipoles(force_field("amoeba2018.xml").createSystem(modeller.topology, polarization="direct"))
    # The force field has no use for some kinds of frame, so atoms with three neighbours get those.
    force = force_of(system, Amoeba)
    chiral = [i for i in range(system.getNumParticles()) if force.getMultipoleParameters(i)[6] >= 0]
    for i, kind in zip(
        chiral[::3], [Amoeba.ThreeFold, Amoeba.ZBisect, Amoeba.ZOnly, Amoeba.NoAxisType] * 2, strict=False
    ):
        parameters = force.getMultipoleParameters(i)
        used = {Amoeba.ZOnly: 1, Amoeba.NoAxisType: 0}.get(kind, 3)
        parameters[3:7] = kind, *parameters[4 : 4 + used], *[-1] * (3 - used)
        force.setMultipoleParameters(i, *parameters)
    return system, modeller


def amoeba_peptide():
    """The villin headpiece with its ions and five waters, and an open boundary."""
    system, modeller = _peptide()
    return copy.deepcopy(system), modeller


def capacitor(volts=1.0, has_field=True, method="CG", widths=(0.05, 0.08), layers=2):
    """Water and two ions between electrodes. The System, and the positions."""
    source, modeller = water(count=16)
    length, count = 3.8 + 0.3 * 2 * (layers - 1), source.getNumParticles()
    side = (np.arange(5) + 0.5) * EDGE / 5
    depths = 0.3 * np.arange(layers)
    sheets = [(x, y, z) for z in (*(0.6 - depths[::-1]), *(3.6 + depths)) for x in side for y in side]
    liquid = plain(modeller.positions)
    liquid += (0, 0, 2.1 - liquid[:, 2].mean())
    positions = np.concatenate([liquid, [(0.2, 0.3, 1.0), (1.1, 1.4, 3.2)], sheets])

    system, force = openmm.System(), openmm.ConstantPotentialForce()
    system.setDefaultPeriodicBoxVectors(*np.diag([EDGE, EDGE, length]))
    for i, charge in enumerate([*charges_of(source), 1, -1, *np.zeros(len(sheets))]):
        system.addParticle(16 * (i < count + 2))
        force.addParticle(charge)
    for i in range(source.getNumConstraints()):
        system.addConstraint(*source.getConstraintParameters(i))
    for i in range(nonbonded(source).getNumExceptions()):
        force.addException(*nonbonded(source).getExceptionParameters(i)[:2], 0)
    for electrode, width in enumerate(widths):
        first = count + 2 + 25 * layers * electrode
        force.addElectrode(set(range(first, first + 25 * layers)), (electrode - 0.5) * volts * VOLT, width, 0)
    force.setCutoffDistance(0.9)
    force.setUseChargeConstraint(True)
    force.setConstantPotentialMethod(getattr(force, method))
    force.setExternalField((0, 0, -volts * VOLT / length * has_field))
    system.addForce(force)
    return system, positions


def add_full_map(system, interval=0, smearing=0.1, spacing=0.3):
    force = CutoffPotentialMap()
    force.setRange(force.FullRange)
    force.setSmearing(smearing)
    force.setGridSpacing(spacing)
    force.setSampleInterval(interval)
    system.addForce(force)
    return force


def points_of(result):
    return result.origin + np.indices(result.shape).reshape(3, -1).T * result.spacing


def reference_context(system, positions, box=None):
    """Of a copy of the System that has only its electrostatics, so that asking it disturbs nothing."""
    system = copy.deepcopy(system)
    for i in reversed(range(system.getNumForces())):
        if not isinstance(system.getForce(i), Amoeba | openmm.ConstantPotentialForce):
            system.removeForce(i)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference"))
    if box is not None:
        context.setPeriodicBoxVectors(*box)
    context.setPositions(positions)
    return context, context.getSystem().getForce(0)


class Cloud(NamedTuple):
    """Gaussian charges, each with the particle that it belongs to."""

    positions: np.ndarray
    charges: np.ndarray
    sigmas: np.ndarray
    owners: np.ndarray

    def of(self, particles):
        return Cloud(*(array[np.isin(self.owners, particles)] for array in self))


def cloud_of(system, positions, box=None):
    """The sources as OpenMM solves them. Each multipole becomes a tight cluster."""
    context, force = reference_context(system, positions, box)
    owners = np.arange(len(positions))
    if isinstance(force, openmm.ConstantPotentialForce):
        sigmas = np.zeros(len(positions))
        for electrode in range(force.getNumElectrodes()):
            particles, _, width, _ = force.getElectrodeParameters(electrode)
            sigmas[list(particles)] = plain(width) / 2**0.5
        return Cloud(positions, plain(force.getCharges(context)), sigmas, owners)

    parameters = [force.getMultipoleParameters(i) for i in owners]
    dipoles = plain(force.getTotalDipoles(context))
    axes = []
    for direction in np.eye(3):  # A local frame's axes are where OpenMM turns unit dipoles.
        for i, own in enumerate(parameters):
            force.setMultipoleParameters(i, own[0], 1e-3 * direction, *own[2:])
        force.updateParametersInContext(context)
        axes.append(1e3 * plain(force.getLabFramePermanentDipoles(context)))
    strengths, local = np.linalg.eigh([plain(own[2]).reshape(3, 3) for own in parameters])
    principal = np.einsum("jia,ijk->ika", np.array(axes), local)
    gap = 2e-4
    offsets = gap * np.concatenate([principal, -principal, 0 * principal[:, :1]], axis=1)
    even, odd = strengths / gap**2, np.einsum("ika,ia->ik", principal, dipoles) / (2 * gap)
    middle = np.array([plain(own[0]) for own in parameters]) - 2 * even.sum(axis=1)
    charges = np.column_stack([even + odd, even - odd, middle]).ravel()
    return Cloud((positions[:, None] + offsets).reshape(-1, 3), charges, 0 * charges, owners.repeat(7))


def _faded(r, sigma, kappa):
    """The potential of a unit Gaussian charge in salt, less that of the point charge with the same far field."""
    sigma = np.maximum(sigma, 1e-30)
    x, a = r / (2**0.5 * sigma), kappa * sigma / 2**0.5
    return -(np.exp(a**2 - kappa * r) * erfc(x - a) + np.exp(-(x**2)) * erfcx(x + a)) / (2 * r)


def waves_of(box):
    orders = lattice(int(5.3 / 0.3 * np.linalg.norm(box, axis=1).max() / (2 * np.pi)) + 1)
    k = 2 * np.pi * orders @ np.linalg.inv(box).T
    return k[np.linalg.norm(k, axis=1) < 5.3 / 0.3]


def potential_at(points, cloud, box=None, smearing=0.0, kappa=0.0):
    """In a box, an Ewald sum whose waves carry charges 0.3 nm wide."""
    apart = np.asarray(points)[:, None] - cloud.positions
    sigmas = np.hypot(cloud.sigmas, smearing)
    growth = np.exp((kappa * sigmas) ** 2 / 2)
    if box is None:
        r = np.linalg.norm(apart, axis=-1)
        return COULOMB * (growth * np.exp(-kappa * r) / r + _faded(r, sigmas, kappa)) @ cloud.charges
    share = growth / np.exp((kappa * 0.3) ** 2 / 2)
    apart -= np.round(apart @ np.linalg.inv(box)) @ box
    total = np.zeros(len(apart))
    for shift in lattice(1) @ box:
        r = np.linalg.norm(apart + shift, axis=-1)
        total += (_faded(r, sigmas, kappa) - share * _faded(r, 0.3, kappa)) @ cloud.charges
    k = waves_of(box)
    k2 = (k**2).sum(axis=1)
    spectrum = np.exp(-k2 * 0.3**2 / 2) / np.where(k2 + kappa > 0, k2 + kappa**2, np.inf)
    waves = np.exp(1j * points @ k.T) @ (spectrum * (np.exp(-1j * k @ cloud.positions.T) @ (share * cloud.charges)))
    mean = 0 if kappa else (0.3**2 - sigmas**2) / 2 @ cloud.charges
    return COULOMB * (total + 4 * np.pi / np.linalg.det(box) * (waves.real - mean))


def density_at(points, cloud, box, smearing):
    apart = points[:, None] - cloud.positions
    apart -= np.round(apart @ np.linalg.inv(box)) @ box
    variances = cloud.sigmas**2 + smearing**2
    return np.exp(-(apart**2).sum(axis=-1) / (2 * variances)) / (2 * np.pi * variances) ** 1.5 @ cloud.charges


def plane_means(heights, cloud, box, smearing):
    """Of the potential, across z."""
    k = 2 * np.pi * np.arange(1, 3000)[:, None] / box[2, 2]
    modes = np.exp(-1j * k * cloud.positions[:, 2] - k**2 * (cloud.sigmas**2 + smearing**2) / 2) / k**2 @ cloud.charges
    return COULOMB * 8 * np.pi / np.linalg.det(box) * (modes @ np.exp(1j * k * heights)).real


def reading_at(site, cloud, box, excluded=()):
    """The potential and the field, without the nearest image of the excluded particles."""
    step = 1e-3
    points = site + step * np.concatenate([np.eye(3), -np.eye(3)])
    left_out = cloud.of(excluded)
    values = potential_at(points, cloud.of(np.setdiff1d(cloud.owners, excluded)), box)
    if box is not None and len(excluded):  # What their other images give is smooth, and a wide charge has it too.
        values += potential_at(points, left_out, box, 0.1) - potential_at(points, left_out, None, 0.1)
        values -= COULOMB * 2 * np.pi * 0.1**2 * left_out.charges.sum() / np.linalg.det(box)  # Its background's shift.
    return np.array([values.mean(), *(values[3:] - values[:3]) / (2 * step)])
