#pragma once

// What the tests of sampling, checkpoints and bad input share.

#include <limits>

#include "Harness.h"

namespace Testing {

inline constexpr double NaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double Infinity = std::numeric_limits<double>::infinity();

inline Frame usualFrame(unsigned seed = 1) {
    return randomFrame(triclinicBox(1.5), seed);
}

/** A Direct map and a Mesh map, whose sums are kept in different ways. */
inline void addBothAlgorithms(Simulation& simulation, int interval, int samplesPerBlock = 0) {
    simulation.addMap();
    simulation.addMesh(Force::FullRange, 0.05);
    for (Force* force : simulation.maps) {
        force->setGridSpacing(0.2);
        force->setSampleInterval(interval);
        force->setSamplesPerBlock(samplesPerBlock);
    }
}

/** Steps, and records the frame reached as one that the maps should hold. */
inline void stepToSample(Simulation& simulation, int steps) {
    simulation.step(steps);
    simulation.samples.push_back({simulation.current()});
}

}  // namespace Testing
