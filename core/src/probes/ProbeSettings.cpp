#include "potmap/core/probes/ProbeSettings.h"

#include <stdexcept>

#include "potmap/core/Text.h"

namespace PotMap {

void writeProbes(const std::vector<Probe>& probes, Record& record) {
    std::vector<int> kinds, particles, excluded, excludedCounts;
    std::vector<Vector3> positions;
    for (const Probe& probe : probes) {
        kinds.push_back(static_cast<int>(probe.kind));
        for (std::size_t end = 0; end < 2; end++)
            particles.push_back(end < probe.particles.size() ? probe.particles[end] : -1);
        positions.push_back(probe.position);
        excluded.insert(excluded.end(), probe.excluded.begin(), probe.excluded.end());
        excludedCounts.push_back(static_cast<int>(probe.excluded.size()));
    }
    record.setIndices("probe_kinds", kinds);
    record.setIndices("probe_particles", particles);
    record.setRows("probe_positions", positions);
    record.setIndices("probe_excluded", excluded);
    record.setIndices("probe_excluded_counts", excludedCounts);
}

void ProbeSettings::validate(int numParticles) const {
    if (probes.empty())
        throw std::invalid_argument(
            "FieldProbes has no probe; call addParticleProbe, addBondProbe or addPointProbe before creating the "
            "Context");
    for (std::size_t i = 0; i < probes.size(); i++) {
        checkIndices(text("probe ", i), probes[i].particles, numParticles);
        checkIndices(text("the exclusions of probe ", i), probes[i].excluded, numParticles);
    }
    checkLength("setCharges", "charges", charges.size(), numParticles);
    checkLength("setGroups", "labels", groups.size(), numParticles);
    if (series == GroupSeries && groups.empty())
        throw std::invalid_argument("setSeries: GroupSeries needs groups; call setGroups, or use TotalSeries");
}

Description ProbeSettings::describe(bool periodic) const {
    std::vector<double> numbers;
    for (const Probe& probe : probes) {
        numbers.push_back(-1.0 - static_cast<int>(probe.kind));
        numbers.insert(numbers.end(), probe.particles.begin(), probe.particles.end());
        numbers.insert(numbers.end(), probe.position.begin(), probe.position.end());
        numbers.insert(numbers.end(), probe.excluded.begin(), probe.excluded.end());
    }
    Description description{
        {"the probes", text(probes.size(), " probes, checksum ", checksumText(numbers))},
        {"setBoundary", periodic ? "Periodic" : "Open"},
        {"setSampleInterval", text(sampleInterval)},
        {"setSeries", std::array{"NoSeries", "TotalSeries", "GroupSeries"}.at(series)},
    };
    if (periodic)
        description["setErrorTolerance"] = exactText(errorTolerance);
    if (dielectric != 1)
        description["setScreening"] = exactText(dielectric);
    if (!groups.empty())
        description["setGroups"] = text(groups.size(), " labels, checksum ", checksumText(groups));
    return description;
}

}  // namespace PotMap
