"""The Context that a trajectory's frames are loaded into."""

import numpy as np
import openmm
import pytest
from numpy.testing import assert_allclose
from openmmpotmap import CutoffPotentialMap
from openmmpotmap.devices import Device
from openmmpotmap.readers.frames import Frame
from openmmpotmap.trajectory.sampler import Sampler
from waterbox import frame_of


@pytest.mark.always
def test_each_frame_replaces_the_positions_in_full_precision(platform):
    force = CutoffPotentialMap()
    force.setGrid((0, 0, 0), 0.5, 3, 3, 3)
    sampler = Sampler(force, np.linspace(-1, 1, 37), Device(platform.name, 0, "", True, platform.properties))
    frames = np.random.default_rng(0).uniform(-9, 9, (3, 37, 3))
    for positions in frames[0], frames[1].astype(np.float32), np.asfortranarray(frames[2]):
        sampler.set_frame(Frame(positions, None))
        force.addSample(sampler.context)
        assert_allclose(frame_of(sampler.context.getState(positions=True))[0], positions, rtol=1e-12)
    with pytest.raises(openmm.OpenMMException, match="108 coordinates for 37 particles"):
        sampler.set_frame(Frame(frames[0, 1:], None))
