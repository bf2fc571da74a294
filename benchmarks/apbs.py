"""The surface study's Poisson–Boltzmann potential against that of APBS at 0.25 Å, on the accessible surface."""

import argparse
from pathlib import Path

import _apbs
import numpy as np
from openmmpotmap import read_pqr, study_surface
from openmmpotmap.analysis.surfaces import accessible_points
from openmmpotmap.studies.surface.analysis import SurfaceState
from openmmpotmap.units import unit_size
from scipy.spatial.transform import Rotation
from systems import Array

APBS_SPACING = 0.025  # nm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, help="PQR files; the models of one are averaged")
    parser.add_argument("--nonlinear", action="store_true")
    arguments = parser.parse_args()
    print(
        "| Input | Frames | Spacing (Å) | Mean ± sd (kT/e) | APBS | Relative L2 distance |\n|---|---|---|---|---|---|"
    )
    for path in arguments.inputs:
        compare(path, not arguments.nonlinear)


def compare(path: Path, linear: bool) -> None:
    file, result = read_pqr(path), study_surface(path, linear=linear)
    state = SurfaceState.of(result)
    frames = [superpose(frame, state.positions, result.aligned_particles) for frame in file.positions]
    # Within a frame's atoms the two are not comparable, so the surface is that of all the frames together.
    points = accessible_points(np.concatenate(frames), np.tile(state.atoms.radii, len(frames))).positions
    maps = (_apbs.solve(_apbs.Molecule(frame, file.charges, file.radii), APBS_SPACING, linear) for frame in frames)
    theirs = np.mean([item.values_at(points) for item in maps], axis=0) / unit_size("kT/e")
    ours = result.values_at(points) / unit_size("kT/e")
    means = " | ".join(f"{values.mean():+.2f} ± {values.std():.2f}" for values in (ours, theirs))
    distance = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    print(f"| {path.stem} | {len(frames)} | {10 * result.spacing[0]:.1f} | {means} | {distance:.1%} |", flush=True)


def superpose(positions: Array, reference: Array, fitted: Array) -> Array:
    centered, center = positions - positions[fitted].mean(axis=0), reference[fitted].mean(axis=0)
    return Rotation.align_vectors(reference[fitted] - center, centered[fitted])[0].apply(centered) + center


if __name__ == "__main__":
    main()
