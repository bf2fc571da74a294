#pragma once

#include <cstdint>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/Record.h"
#include "potmap/core/settings/SamplingSettings.h"

namespace PotMap {

/** The arguments of one call that added a probe. */
struct Probe {
    /** These values are stored in XML and in results. */
    enum class Kind : std::uint8_t { Particle = 0, Bond = 1, Midpoint = 2, Point = 3 };

    Kind kind = Kind::Particle;
    /** One for a particle, two for a bond or its midpoint, none for a point. */
    std::vector<int> particles;
    /** Of a point, in nm. */
    Vector3 position{};
    /** Sorted, without repeats. The probe's own particles are excluded whether or not they are listed. */
    std::vector<int> excluded;
};

/** Write the arrays whose names start with "probe_". Missing particles are -1. */
void writeProbes(const std::vector<Probe>& probes, Record& record);

/** Everything that a user can set, with the defaults. FieldProbes documents each field. */
struct ProbeSettings : SamplingSettings {
    /** The values of FieldProbes::Series. */
    static constexpr int NoSeries = 0, TotalSeries = 1, GroupSeries = 2;

    ProbeSettings() { errorTolerance = 1e-4; }

    std::vector<Probe> probes;
    std::vector<int> groups;
    int series = TotalSeries;
    double seriesLimit = 0;
    double dielectric = 1;

    /** Throw std::invalid_argument, naming the remedy, unless the settings fit together and fit the System. */
    void validate(int numParticles) const;

    /** The settings that must stay the same for one average to continue. `periodic` is the boundary in effect. */
    Description describe(bool periodic) const;
};

}  // namespace PotMap
