"""How much the studies, and maps like theirs, slow a simulation with a barostat. The last cases have a fixed box."""

import argparse

import systems
from _slices import EVERY_STEP, Case, print_slowdowns
from openmmpotmap import CutoffPotentialMap, FieldProbes, fastest_platform
from sample import make_force, split_in_four, water_oxygens
from systems import Molecules

BLOCK = 250  # The length of automatic blocks after 5,000 samples.


def surface(molecules: Molecules) -> CutoffPotentialMap:
    force = CutoffPotentialMap.forSurface(molecules.topology, molecules.positions)
    force.setSamplesPerBlock(BLOCK)  # Growing them would take 5,000 solves.
    return force


def surface_water(molecules: Molecules) -> CutoffPotentialMap:
    force = CutoffPotentialMap.forSurface(molecules.topology, molecules.positions, method="water")
    force.setSampleInterval(EVERY_STEP)
    return force


def membrane(molecules: Molecules) -> CutoffPotentialMap:
    """Neither system has a bilayer, so all that is not water stands for the lipids."""
    lipids = [atom.index for atom in molecules.topology.atoms() if atom.residue.name != "HOH"]
    return CutoffPotentialMap.forMembrane(molecules.topology, lipids=lipids)


def field(molecules: Molecules) -> FieldProbes:
    return FieldProbes.forBonds(molecules.topology, molecules.carbonyls[10::20][:4])


def smeared(molecules: Molecules, blocks: int = 0, spacing: float = 0.1) -> CutoffPotentialMap:
    force = make_force(molecules, "FullRange", 0.1, True, spacing)
    force.setSampleInterval(EVERY_STEP)
    force.setSamplesPerBlock(blocks)
    return force


def four_groups(molecules: Molecules) -> CutoffPotentialMap:
    return split_in_four(smeared(molecules, CutoffPotentialMap.AutomaticBlocks), molecules)


def aligned(molecules: Molecules) -> CutoffPotentialMap:
    force = smeared(molecules, CutoffPotentialMap.AutomaticBlocks)
    force.setAlignment(molecules.alpha_carbons, molecules.positions)
    force.addGroup("water", water_oxygens(molecules), force.NumberDensity)
    return force


def unsmeared(molecules: Molecules, method: str, interval: int) -> CutoffPotentialMap:
    force = make_force(molecules, method, periodic=method == "FullRange")
    force.setSampleInterval(interval)
    return force


def fine(molecules: Molecules) -> CutoffPotentialMap:
    return smeared(molecules, 100, 0.05)


def direct(molecules: Molecules) -> CutoffPotentialMap:
    return unsmeared(molecules, "Direct", 100)


def mesh(molecules: Molecules) -> CutoffPotentialMap:
    return unsmeared(molecules, "Mesh", 10)


CASES = {
    "surface study": Case(surface, 2500, 6),
    "membrane study": Case(membrane),
    "field study": Case(field),
    "every step: the surface study's water": Case(surface_water),
    "every step: one map": Case(smeared),
    "every step: four groups, automatic blocks": Case(four_groups),
    "every step: aligned, with water's density": Case(aligned),
    "every step: 0.05 nm spacing, blocks of 100": Case(fine),
    "fixed box: Direct every 100 steps": Case(direct, has_barostat=False),
    "fixed box: Mesh every 10 steps": Case(mesh, has_barostat=False),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    parser.add_argument("--platform", default=fastest_platform().getName())
    parser.add_argument("--systems", nargs="+", choices=list(systems.FILES), default=list(systems.FILES))
    parser.add_argument("--steps", type=int, help="in one pair of slices, for a trial without a GPU")
    arguments = parser.parse_args()
    cases = {name: case for name, case in CASES.items() if any(word in name for word in arguments.words or [""])}
    if arguments.steps:
        cases = {name: case._replace(steps=arguments.steps, pairs=1) for name, case in cases.items()}
    print_slowdowns(arguments.systems, cases, arguments.platform)


if __name__ == "__main__":
    main()
