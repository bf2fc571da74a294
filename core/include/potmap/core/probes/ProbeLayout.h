#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "potmap/core/probes/ProbeSettings.h"

namespace PotMap {

/**
 * The probes as kernels see them. Particles are numbered by rank, which sorts them by group, and the point probes'
 * positions follow them. Readings are indexed [probe][value][group].
 */
struct ProbeLayout {
    ProbeLayout(const ProbeSettings& settings, int numParticles, bool hasAppliedField = false);

    /** A kind of portable/probe.h, the ranks of the two ends, and padding. */
    using Ends = std::array<int, 4>;

    int numParticles;
    /** The potential and the field; and the projection, if any probe is a bond. */
    int numValues = 4;
    /** Without groups, all particles form one. */
    int numGroups = 1;
    /** The group that holds the applied field's share, which is the last and has no particles; or -1. */
    int appliedGroup = -1;
    /** How many groups a row of the series tells apart: none, one for the total, or all. */
    int numSeriesGroups;
    /** A bond that reads at both ends has two. */
    int numSites = 0;

    std::vector<int> particleOfRank, rankOfParticle, groupOfRank;
    /** Each group's first rank, and then the number of particles. */
    std::vector<int> groupStarts;
    std::vector<Ends> probes;
    std::vector<Vector3> points;
    /** Each probe's excluded ranks in increasing order, its own among them, and where they start. */
    std::vector<int> exclusions, exclusionStarts;

    std::size_t numReadings() const { return probes.size() * numValues * numGroups; }
    std::size_t rowLength() const { return probes.size() * numValues * numSeriesGroups; }
};

}  // namespace PotMap
