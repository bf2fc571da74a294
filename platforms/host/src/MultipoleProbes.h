#pragma once

#include <optional>
#include <vector>

#include "potmap/core/multipoles/MultipoleField.h"
#include "potmap/host/HostProbeKernel.h"

namespace PotMap {

/** One sample of the probes where the sources are multipoles or Gaussian charges: an Ewald sum, in parts. */
class MultipoleProbes {
public:
    /** Successive ranks of one group, and what they give at each site. */
    struct Part {
        int group, first, end;
        std::vector<PointReading> readings;
    };

    /** This gives the sources their positions. All arguments must outlive it. */
    MultipoleProbes(const ProbeLayout& layout, const ProbeSample& sample, const std::vector<LocatedProbe>& probes,
                    std::vector<Multipole>& sources, const Box& box, double tolerance);

    /** Threads may compute different parts at once. */
    void compute(std::size_t index);

    std::vector<Part> parts;

private:
    const ProbeSample& sample;
    const std::vector<LocatedProbe>& probes;
    const std::vector<Multipole>& sources;
    std::vector<Vector3> sites;
    std::optional<MultipoleField> field;
};

}  // namespace PotMap
