#include "potmap/host/HostProbeKernel.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <utility>

#include "MultipoleProbes.h"
#include "potmap/internal/ContextState.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

/** The probes that one task reads from a mesh. */
constexpr std::size_t ProbesPerTask = 64;

}  // namespace

HostProbeKernel::HostProbeKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context)
    : ProbeKernel(platform), context(context) {}

ProbeCosts HostProbeKernel::getCosts(double tolerance) const {
    // Vectors speed up the pairs alone.
    const double scale = canEstimate(tolerance) ? 30 : 1;
    return {70 * scale, 2 * scale, 30 * scale, 0};
}

void HostProbeKernel::forEach(std::size_t count, const std::function<void(std::size_t)>& task) {
    for (std::size_t index = 0; index < count; index++)
        task(index);
}

const std::vector<OpenMM::Vec3>& HostProbeKernel::readPositions() {
    context.getPositions(copiedPositions);
    return copiedPositions;
}

int HostProbeKernel::allocate(const ProbeLayout& newLayout, bool /*periodic*/, double tolerance) {
    layout = &newLayout;
    estimates = canEstimate(tolerance);
    accuracy = tolerance;
    blocks = {};
    readings.assign(layout->numReadings(), 0);
    for (std::vector<double>& axis : current.coordinates)
        axis.assign(layout->numParticles + layout->points.size() + StripLength, 0);
    return 1;
}

void HostProbeKernel::setPlan(const ProbePlan& newPlan) {
    plan = newPlan;
    current.truncation = plan.truncation;
    current.waves.resize(4 * static_cast<std::size_t>(plan.numWaves()));
    fft.reset();
    boxOfFactors = {};
    if (!plan.mesh)
        return;
    const ProbeMesh& mesh = *plan.mesh;
    requireProbeMemory(3.0 * sizeof(double) * static_cast<double>(mesh.numNodes()), hostMemory(), "this machine");
    fft = std::make_unique<RealFft>(Index3{mesh.size[2], mesh.size[1], mesh.size[0]});
    sharpening = mesh.sharpening();
    modeFactors.resize(mesh.numModes());
    binStarts.resize(mesh.numEntries());
    rowStarts.resize(mesh.numRows());
    binned.resize(layout->numParticles);
    binnedRanks.resize(layout->numParticles);
}

bool HostProbeKernel::placeSources(const Box& box) {
    const Frame frame = frameOf(box);
    Exact::initializeCell(&frame, plan.alpha(box), &current.cell);
    for (int index = 0; index < plan.numWaves(); index++)
        Exact::tabulateWave(&current.cell, plan.truncation.waves, index, current.waves.data());
    const std::vector<OpenMM::Vec3>& positions = readPositions();
    double* const x = current.coordinates[0].data();
    double* const y = current.coordinates[1].data();
    double* const z = current.coordinates[2].data();
    const auto forEachSource = [&](auto place) {
        std::size_t rank = 0;
        for (const int particle : layout->particleOfRank)
            place(rank++, Vector3{positions[particle][0], positions[particle][1], positions[particle][2]});
        for (const Vector3& point : layout->points)
            place(rank++, point);
    };
    // The pairs wrap their own displacements, so their usual sample needs no more than this.
    if (!plan.mesh) {
        double extent = 0;
        std::array<double, 9> r{};
        std::copy_n(frame.reciprocal, 9, r.begin());
        forEachSource([&](std::size_t rank, const Vector3& p) {
            const Vector3 at{r[0] * p[0] + r[1] * p[1] + r[2] * p[2], r[4] * p[1] + r[5] * p[2], r[8] * p[2]};
            std::tie(x[rank], y[rank], z[rank]) = std::tie(at[0], at[1], at[2]);
            extent += std::abs(at[0]) + std::abs(at[1]) + std::abs(at[2]);
        });
        if (std::isfinite(extent))
            return true;
    }
    bool allFinite = true;
    forEachSource([&](std::size_t rank, const Vector3& position) {
        allFinite &= isFinite(position);
        Vector3 at = position;
        if (current.cell.alpha > 0)
            toCellCoordinates(&frame, position.data(), at.data());
        std::tie(x[rank], y[rank], z[rank]) = std::tie(at[0], at[1], at[2]);
    });
    return allFinite;
}

void HostProbeKernel::addSample(const Sample& sample) {
    Batch taken{{placeSources(sample.box) ? 0 : 1}, std::vector<double>(layout->rowLength())};
    std::vector<double>& sums = blocks[sample.block];
    sums.resize(readings.size());
    if (taken.skipped[0] == 0) {
        std::fill(readings.begin(), readings.end(), 0.0);
        if (!multipoles.empty()) {
            sumMultipoles(sample.box);
        } else if (plan.mesh) {
            for (std::size_t mode = 0; sample.box != boxOfFactors && mode < modeFactors.size(); mode++)
                modeFactors[mode] =
                    Exact::modeFactor(&current.cell, plan.mesh->size.data(), sharpening.data(), static_cast<int>(mode));
            boxOfFactors = sample.box;
            for (int group = 0; group < layout->numGroups; group++)
                if (layout->groupStarts[group] < layout->groupStarts[group + 1])
                    sumOnMesh(*plan.mesh, group);
        } else {
            if (estimates)
                prepareEstimates(current);
            forEach(layout->probes.size(), [&](std::size_t probe) { estimates ? sumStrips(probe) : sumPairs(probe); });
        }
        if (layout->appliedGroup >= 0)
            addAppliedField(sample.appliedField);
        for (std::size_t i = 0; i < sums.size(); i++)
            sums[i] += sample.weight * readings[i];
        auto& row = std::get<std::vector<double>>(taken.rows);
        const std::size_t merged = row.empty() ? 0 : readings.size() / row.size();
        for (std::size_t i = 0; i < row.size(); i++)
            row[i] = std::reduce(readings.data() + i * merged, readings.data() + (i + 1) * merged);
    }
    batch = std::move(taken);
}

void HostProbeKernel::mergeBlocks() {
    for (std::size_t block = 0; block < NumBlocks / 2; block++) {
        std::vector<double> sums = std::exchange(blocks[2 * block], {});
        std::vector<double> next = std::exchange(blocks[2 * block + 1], {});
        if (sums.empty())
            sums.swap(next);
        for (std::size_t i = 0; i < next.size(); i++)
            sums[i] += next[i];
        blocks[block] = std::move(sums);
    }
}

std::vector<double> HostProbeKernel::getBlock(int block) {
    return blocks[block].empty() ? std::vector<double>(readings.size()) : blocks[block];
}

LocatedProbe HostProbeKernel::locate(std::size_t probe) const {
    const auto& [kind, first, second, padding] = layout->probes[probe];
    LocatedProbe located{
        {},
        Exact::countSites(kind),
        {layout->exclusions.data(), layout->exclusionStarts[probe], layout->exclusionStarts[probe + 1]}};
    for (int end = 0; end < located.numSites; end++)
        Exact::locateSite(&current.cell, kind, end, current.at(first).data(), current.at(second).data(),
                          &located.sites[end]);
    return located;
}

inline void HostProbeKernel::addShare(std::size_t probe, int group, const LocatedProbe& located,
                                      const Exact::Reading& reading) {
    std::array<double, 5> values{};
    Exact::addSite(located.sites.data(), &reading, values.data());
    double* target = readings.data() + probe * layout->numValues * layout->numGroups + group;
    for (int i = 0; i < 5; i++)
        if (i < layout->numValues)
            target[static_cast<std::size_t>(i) * layout->numGroups] += values[i];
}

void HostProbeKernel::addAppliedField(const Vector3& field) {
    for (std::size_t probe = 0; probe < layout->probes.size(); probe++) {
        const LocatedProbe located = locate(probe);
        for (int end = 0; end < located.numSites; end++) {
            Exact::Reading reading{};
            Exact::readUniformField(&current.cell, &located.sites[end], field.data(), &reading);
            addShare(probe, layout->appliedGroup, located, reading);
        }
    }
}

void HostProbeKernel::addPair(const LocatedProbe& located, int rank, Exact::Reading& sum) const {
    if (current.charges[rank] == 0)
        return;
    const bool excluded = Exact::isExcluded(&located.exclusions, rank);
    for (int end = 0; end < located.numSites; end++)
        Exact::addSource(&current.cell, &current.truncation, current.waves.data(), located.sites[end].at,
                         current.at(rank).data(), current.charges[rank], excluded, &sum);
}

void HostProbeKernel::sumPairs(std::size_t probe) {
    const LocatedProbe located = locate(probe);
    for (int group = 0; group < layout->numGroups; group++) {
        Exact::Reading sum{};
        for (int rank = layout->groupStarts[group]; rank < layout->groupStarts[group + 1]; rank++)
            addPair(located, rank, sum);
        addShare(probe, group, located, sum);
    }
}

void HostProbeKernel::sumStrips(std::size_t probe) {
    const LocatedProbe located = locate(probe);
    const Exact::Exclusions& exclusions = located.exclusions;
    int place = exclusions.first;
    alignas(64) Strip terms;
    for (int first = 0; first < layout->numParticles; first += StripLength) {
        const int end = std::min(first + StripLength, layout->numParticles);
        const auto redo = [&](int rank) {
            Exact::Reading term{};
            addPair(located, rank, term);
            addShare(probe, layout->groupOfRank[rank], located, term);
            terms[rank - first] = {};
        };
        const bool hasNear = estimatePairs(current, located, first, terms);
        for (; place < exclusions.end && exclusions.list[place] < end; place++)
            redo(exclusions.list[place]);
        for (int rank = first; hasNear && rank < end; rank++)
            if (std::isnan(terms[rank - first][0]))
                redo(rank);
        for (int rank = first, group = layout->groupOfRank[first]; rank < end; group++) {
            std::array<float, 4> sum{};
            for (const int stop = std::min(layout->groupStarts[group + 1], end); rank < stop; rank++)
                for (int i = 0; i < 4; i++)
                    sum[i] += terms[rank - first][i];
            addShare(probe, group, located, {sum[0], sum[1], sum[2], sum[3]});
        }
    }
}

void HostProbeKernel::sumMultipoles(const Box& box) {
    std::vector<LocatedProbe> located;
    located.reserve(layout->probes.size());
    for (std::size_t probe = 0; probe < layout->probes.size(); probe++)
        located.push_back(locate(probe));
    MultipoleProbes sum(*layout, current, located, multipoles, box, accuracy);
    forEach(sum.parts.size(), [&](std::size_t part) { sum.compute(part); });
    for (const MultipoleProbes::Part& part : sum.parts) {
        auto reading = part.readings.begin();
        for (std::size_t probe = 0; probe < located.size(); probe++)
            for (int end = 0; end < located[probe].numSites; end++, ++reading)
                addShare(probe, part.group, located[probe],
                         {(*reading)[0], (*reading)[1], (*reading)[2], (*reading)[3]});
    }
}

Exact::Bins HostProbeKernel::sortIntoBins(const ProbeMesh& mesh, int group) {
    const int first = layout->groupStarts[group];
    const int end = layout->groupStarts[group + 1];
    const auto entryOf = [&](int rank) { return Exact::findBin(mesh.bins.data(), current.at(rank).data()); };
    std::fill(binStarts.begin(), binStarts.end(), 0);
    for (int rank = first; rank < end; rank++)
        binStarts[entryOf(rank)]++;
    std::partial_sum(binStarts.begin(), binStarts.end(), binStarts.begin());
    for (int rank = end - 1; rank >= first; rank--) {
        const int slot = --binStarts[entryOf(rank)];
        binned[slot] = Exact::pack(current.at(rank).data(), current.charges[rank]);
        binnedRanks[slot] = rank;
    }
    // The rows follow each other, so each start counts from its row's.
    const std::size_t rowLength = mesh.bins[0] + 1;
    for (std::size_t entry = 0; entry < binStarts.size(); entry++) {
        if (entry % rowLength == 0)
            rowStarts[entry / rowLength] = binStarts[entry];
        binStarts[entry] -= rowStarts[entry / rowLength];
    }
    return {{mesh.bins[0], mesh.bins[1], mesh.bins[2]},
            mesh.cutoff,
            binStarts.data(),
            rowStarts.data(),
            binned.data(),
            binnedRanks.data()};
}

void HostProbeKernel::convolve(const ProbeMesh& mesh, int group) {
    std::fill_n(fft->values(), mesh.numNodes(), 0.0);
    for (int i = 0; i < layout->groupStarts[group + 1] - layout->groupStarts[group]; i++)
        Exact::spreadSource(mesh.order, mesh.size.data(), binned[i].data(), Exact::chargeOf(binned[i]), 0, 1,
                            fft->values());
    fft->forward();
    for (std::size_t mode = 0; mode < modeFactors.size(); mode++)
        fft->modes()[mode] *= modeFactors[mode];
    fft->backward();
}

void HostProbeKernel::sumOnMesh(const ProbeMesh& mesh, int group) {
    const Exact::Bins bins = sortIntoBins(mesh, group);
    convolve(mesh, group);
    const auto read = [&](std::size_t probe) {
        const LocatedProbe located = locate(probe);
        const Exact::Exclusions& exclusions = located.exclusions;
        const int firstExcluded = Exact::findExclusion(&exclusions, layout->groupStarts[group]);
        const int endExcluded = Exact::findExclusion(&exclusions, layout->groupStarts[group + 1]);
        Exact::Reading sum{};
        for (int end = 0; end < located.numSites; end++) {
            const double* site = located.sites[end].at;
            Exact::addNeighbours(&current.cell, &bins, site, &exclusions, 0, 1, &sum);
            Exact::addMeshPotential(&current.cell, mesh.order, mesh.size.data(), fft->values(), site, 0, 1, &sum);
            for (int i = firstExcluded; i < endExcluded; i++)
                Exact::removeExcluded(&current.cell, Exact::coreSquared(&bins), site,
                                      current.at(exclusions.list[i]).data(), current.charges[exclusions.list[i]], &sum);
        }
        addShare(probe, group, located, sum);
    };
    const std::size_t numProbes = layout->probes.size();
    forEach((numProbes + ProbesPerTask - 1) / ProbesPerTask, [&](std::size_t task) {
        for (std::size_t probe = task * ProbesPerTask; probe < std::min((task + 1) * ProbesPerTask, numProbes); probe++)
            read(probe);
    });
}

}  // namespace PotMap
