#include "potmap/core/probes/ProbeLayout.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "potmap/core/Text.h"
#include "potmap/core/probes/ProbeMath.h"

namespace PotMap {
namespace {

/** Kernels index the readings of one sample with an int. */
constexpr double MaxReadings = 1e9;

int kindOf(const Probe& probe) {
    if (probe.kind == Probe::Kind::Bond)
        return BOTH_ENDS;
    return probe.kind == Probe::Kind::Midpoint ? MIDPOINT : ONE_END;
}

}  // namespace

ProbeLayout::ProbeLayout(const ProbeSettings& settings, int numParticles, bool hasAppliedField)
    : numParticles(numParticles), particleOfRank(allIndices(numParticles)), rankOfParticle(numParticles) {
    const std::vector<int> labels = settings.groups.empty() ? std::vector<int>(numParticles) : settings.groups;
    for (const int label : labels)
        numGroups = std::max(numGroups, label + 1);
    if (hasAppliedField)
        appliedGroup = numGroups++;
    if (5.0 * numGroups * static_cast<double>(settings.probes.size()) > MaxReadings)
        throw std::invalid_argument(text(settings.probes.size(), " probes split into ", numGroups,
                                         " groups are too many readings; the limit on the product is ", MaxReadings / 5,
                                         ". Use fewer probes or fewer groups"));
    numSeriesGroups = std::array{0, 1, numGroups}.at(settings.series);

    std::stable_sort(particleOfRank.begin(), particleOfRank.end(), [&](int a, int b) { return labels[a] < labels[b]; });
    groupStarts.resize(numGroups + 1);
    for (int rank = 0; rank < numParticles; rank++) {
        rankOfParticle[particleOfRank[rank]] = rank;
        groupOfRank.push_back(labels[particleOfRank[rank]]);
        groupStarts[groupOfRank.back() + 1]++;
    }
    std::partial_sum(groupStarts.begin(), groupStarts.end(), groupStarts.begin());

    exclusionStarts.push_back(0);
    for (const Probe& probe : settings.probes) {
        if (probe.particles.empty()) {
            const int rank = numParticles + static_cast<int>(points.size());
            probes.push_back({ONE_END, rank, rank, 0});
            points.push_back(probe.position);
        } else {
            probes.push_back(
                {kindOf(probe), rankOfParticle[probe.particles.front()], rankOfParticle[probe.particles.back()], 0});
        }
        numSites += Exact::countSites(kindOf(probe));
        if (probe.particles.size() == 2)
            numValues = 5;

        for (const std::vector<int>* list : {&probe.particles, &probe.excluded})
            for (const int particle : *list)
                exclusions.push_back(rankOfParticle[particle]);
        const auto first = exclusions.begin() + exclusionStarts.back();
        std::sort(first, exclusions.end());
        exclusions.erase(std::unique(first, exclusions.end()), exclusions.end());
        exclusionStarts.push_back(static_cast<int>(exclusions.size()));
    }
}

}  // namespace PotMap
