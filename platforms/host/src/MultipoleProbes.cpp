#include "MultipoleProbes.h"

#include <algorithm>

namespace PotMap {
namespace {

/** The parts do not depend on the threads, so neither does the result. One group has at most this many. */
constexpr int MostParts = 32;
/** Each part reads its waves at every site, which should not outweigh the work on its sources. */
constexpr int MostSitesPerSource = 16;

}  // namespace

MultipoleProbes::MultipoleProbes(const ProbeLayout& layout, const ProbeSample& sample,
                                 const std::vector<LocatedProbe>& probes, std::vector<Multipole>& sources,
                                 const Box& box, double tolerance)
    : sample(sample), probes(probes), sources(sources) {
    const bool periodic = sample.cell.alpha > 0;
    const auto toPosition = [&](Vector3 at) {
        for (double& periods : at)
            periods -= periodic ? std::floor(periods) : 0;
        Vector3 position;
        Exact::toCartesian(&sample.cell, at.data(), position.data());
        return position;
    };
    for (int rank = 0; rank < layout.numParticles; rank++)
        sources[rank].position = toPosition(sample.at(rank));
    for (const LocatedProbe& probe : probes)
        for (int end = 0; end < probe.numSites; end++)
            sites.push_back(toPosition({probe.sites[end].at[0], probe.sites[end].at[1], probe.sites[end].at[2]}));

    const int longest = 1 + std::max(layout.numParticles / MostParts, layout.numSites / MostSitesPerSource);
    for (int group = 0; group < layout.numGroups; group++)
        for (int first = layout.groupStarts[group]; first < layout.groupStarts[group + 1]; first += longest)
            parts.push_back({group, first, std::min(first + longest, layout.groupStarts[group + 1]), {}});
    field.emplace(MultipoleField::Request{{}, frameOf(box), periodic, tolerance, parts.size()}, sources, sites);
}

void MultipoleProbes::compute(std::size_t index) {
    Part& part = parts[index];
    part.readings = field->sum(part.first, part.end);
    auto reading = part.readings.begin();
    for (const LocatedProbe& probe : probes) {
        const int first = Exact::findExclusion(&probe.exclusions, part.first);
        const int last = Exact::findExclusion(&probe.exclusions, part.end);
        for (int end = 0; end < probe.numSites; end++, ++reading)
            for (int i = first; i < last; i++) {
                const int rank = probe.exclusions.list[i];
                Vector3 u, d;
                Exact::separate(&sample.cell, probe.sites[end].at, sample.at(rank).data(), u.data());
                Exact::moveToNearest(&sample.cell, u.data(), d.data());
                addReading(sources[rank], d, radialTerms({0, sources[rank].width}, dot(d, d)), -1, *reading);
            }
    }
}

}  // namespace PotMap
