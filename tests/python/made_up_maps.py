"""Maps with known contents, made without a simulation."""

import numpy as np
from openmmpotmap import PotentialMap
from openmmpotmap.analysis.block_means import BlockMeans, Series
from openmmpotmap.analysis.moments import BlockStatistics, Moments
from openmmpotmap.analysis.timeline import Timeline

SETTINGS = {
    "setRange": "ShortRange",
    "setCutoffDistance": "1.2",
    "setSmearing": "0",
    "setBoundary": "Periodic",
    "setAlgorithm": "Direct",
    "setSourceParticles": "all",
    "setAlignment": "none",
    "setCentering": "none",
    "setSamplesPerBlock": "0",
}
TRICLINIC = np.array([[3.0, 0, 0], [0.93, 2.8, 0], [-1.11, 1.27, 2.6]])


def grid_points(origin, spacing, shape):
    return np.asarray(origin) + np.moveaxis(np.indices(shape), 0, -1) * np.asarray(spacing)


def tabulate(function, origin=(0.123, -0.456, 0.789), spacing=(0.05, 0.07, 0.11), shape=(13, 10, 8), **fields):
    """An open map of `function(points)`, by default on an unequal grid whose origin is off the lattice."""
    values = function(grid_points(origin, spacing, shape))
    return PotentialMap(values=values, origin=origin, spacing=spacing, **fields)


def tabulate_cell(function, box=TRICLINIC, shape=(60, 56, 52), first=(-7, 3, -20), **fields):
    spacing = np.diag(box) / shape
    return tabulate(function, spacing * first, spacing, shape, is_cell=True, box=box, **fields)


def plane_means(blocks):
    return [blocks.mean(axis=others) for others in ((2, 3), (1, 3), (1, 2))]


def from_blocks(blocks, /, samples_per_block=5, **fields):
    """The map of a run whose block means are `blocks`, indexed [block, x, y, z]."""

    def moments(series):
        return Moments(series.mean(axis=0), series.var(axis=0) * len(series))

    planes = plane_means(blocks)
    steps = tuple((np.diff(series, axis=0) ** 2).sum(axis=0) for series in planes)
    defaults = {
        "values": blocks.mean(axis=0),
        "origin": (0.1, -0.2, 0.3),
        "spacing": (0.1, 0.1, 0.1),
        "num_samples": len(blocks) * samples_per_block,
        "blocks": BlockStatistics(len(blocks), moments(blocks), tuple(map(moments, planes)), steps),
        "settings": SETTINGS | {"setSamplesPerBlock": str(samples_per_block)},
    }
    return PotentialMap(**(defaults | fields))


def with_everything():
    """A small map that uses every field. The samples in tests/data/maps hold it."""
    blocks = 40 * np.sin(np.arange(3 * 4 * 3 * 5.0) ** 2).reshape(3, 4, 3, 5)
    spacing = np.diag(TRICLINIC) / (4, 3, 5)
    return from_blocks(
        blocks,
        origin=spacing * (-1, 2, 0),
        spacing=spacing,
        num_skipped=2,
        is_cell=True,
        box=TRICLINIC,
        centering_target=(0, 0, 1.3),
        settings=SETTINGS | {"setCentering": "z, 100 particles, checksum 12ab", "setSamplesPerBlock": "5"},
        warnings=["net charge; 100% sure"],
        applied_field=(0, 0, 2.5),
        history=["first step", "second step"],
    )


def equal_blocks(means):
    """Automatic blocks of one sample each."""
    ones = np.ones(len(means), dtype=np.int64)
    return BlockMeans((Series(Timeline(ones, 1.0 * ones, 1.0 * ones, 0 * ones), tuple(means)),))
