// The host side of kernels/probePairs.cc and kernels/probeMesh.cc.

#include "ProbeSums.h"

#include <algorithm>

#include "potmap/common/ProbeSource.h"
#include "potmap/internal/ProbeKernel.h"

namespace PotMap {
namespace {

/** Runs grow longer once a sample has this many threads. The shortest hold a molecule of water. */
constexpr double EnoughThreads = 250e3;
constexpr double ShortestRun = 4, LongestRun = 256;

/** As in kernels/probeMesh.cc. */
constexpr double NumLanes = 8;

class PairSum : public ProbeSum {
public:
    PairSum(Device& device, DeviceProgram& program, const ProbeLayout& layout)
        : program(program), groupSize(probeGroupSize(device.getLayout())), numSites(layout.numSites) {
        std::vector<int> codes;
        for (int probe = 0; probe < static_cast<int>(layout.probes.size()); probe++)
            for (int end = 0; end < Exact::countSites(layout.probes[probe][0]); end++)
                codes.push_back(2 * probe + end);
        sites = uploadItems(device, codes, "sites");

        const double pairs = static_cast<double>(numSites) * layout.numParticles;
        const auto longest = static_cast<std::int64_t>(std::clamp(pairs / EnoughThreads, ShortestRun, LongestRun));
        std::vector<OpenMM::mm_int4> pieces;
        for (int group = 0; group < layout.numGroups; group++) {
            const int first = layout.groupStarts[group];
            const std::int64_t size = layout.groupStarts[group + 1] - first;
            const std::int64_t count = (size + longest - 1) / longest;
            for (std::int64_t i = 0; i < count; i++)
                pieces.emplace_back(first + size * i / count, first + size * (i + 1) / count, group, 0);
        }
        runs = uploadItems(device, pieces, "runs");
        numRuns = static_cast<int>(pieces.size());
    }

    void add(const Input& input, const Output& output, const DeviceArray& waves) override {
        const bool sharesSite = numSites < groupSize;
        const double threads = (sharesSite ? numSites : numRuns) *
                               std::ceil(1.0 * (sharesSite ? numRuns : numSites) / groupSize) * groupSize;
        program.launch("sumProbePairs", threads, groupSize, input, output, waves, sites, numSites, runs, numRuns);
    }

private:
    DeviceProgram& program;
    int groupSize;
    int numSites;
    int numRuns = 0;
    DeviceArray sites, runs;
};

class MeshSum : public ProbeSum {
public:
    MeshSum(Device& device, DeviceProgram& program, const ProbeLayout& layout, const ProbeMesh& plan)
        : program(program),
          layout(layout),
          plan(plan),
          readingGroupSize(probeGroupSize(device.getLayout())),
          groupSize(device.getLayout().groupSize()) {
        const auto numNodes = static_cast<double>(plan.numNodes());
        // The mesh, the modes, and two transforms' work areas.
        requireProbeMemory(4 * numNodes * device.realSize(), device.freeMemory(), "the device");
        const auto numProbes = static_cast<double>(layout.probes.size());
        binCounts = device.allocate(2.0 * plan.numEntries(), sizeof(int), "binCounts");
        binStarts = device.allocate(2.0 * plan.numEntries(), sizeof(int), "binStarts");
        rowStarts = device.allocate(2.0 * plan.numRows(), sizeof(int), "rowStarts");
        nextSlots = device.allocate(2, sizeof(int), "nextSlots");
        places = device.allocate(layout.numParticles + numProbes, sizeof(OpenMM::mm_int2), "places");
        binned = device.allocate(layout.numParticles, 4 * device.realSize(), "binned");
        binnedRanks = device.allocate(layout.numParticles, sizeof(int), "binnedRanks");
        binnedProbes = device.allocate(numProbes, sizeof(int), "binnedProbes");
        mesh = device.allocate(numNodes, device.realSize(), "mesh");
        modes = device.allocate(static_cast<double>(plan.numModes()), 2 * device.realSize(), "modes");
        sharpening = device.uploadReals(plan.sharpening(), "sharpening");
        fft = device.getContext().createFFT(plan.size[2], plan.size[1], plan.size[0], true);
        device.checkFFT(fft, mesh, modes);
    }

    void add(const Input& input, const Output& output, const DeviceArray& /*waves*/) override {
        for (int group = 0; group < layout.numGroups; group++)
            if (layout.groupStarts[group] < layout.groupStarts[group + 1])
                addGroup(input, output, group);
    }

private:
    void addGroup(const Input& input, const Output& output, int group) {
        const OpenMM::mm_int2 range(layout.groupStarts[group], layout.groupStarts[group + 1]);
        const OpenMM::mm_int4 numBins = toInt4(plan.bins);
        const OpenMM::mm_int4 size = toInt4(plan.size);
        const auto numModes = static_cast<int>(plan.numModes());
        const auto numNodes = static_cast<int>(plan.numNodes());
        const auto numProbes = static_cast<double>(layout.probes.size());
        const double numSources = range.y - range.x;
        program.launch("countProbeBins", numNodes + numProbes, groupSize, input, range, numBins, binCounts, places,
                       nextSlots, mesh, numNodes);
        program.launch("layOutProbeBins", 2.0 * plan.numEntries(), groupSize, numBins, binCounts, binStarts, rowStarts,
                       nextSlots);
        program.launch("spreadProbeSources", NumLanes * numSources + numProbes, groupSize, input, range, numBins,
                       binCounts, places, binStarts, rowStarts, binned, binnedRanks, binnedProbes, size, mesh);
        fft->execFFT(*mesh, *modes, true);
        program.launch("scaleProbeModes", numModes, groupSize, std::get<0>(input), size, numModes, sharpening, modes);
        fft->execFFT(*modes, *mesh, false);
        program.launch("readProbeMesh", NumLanes * numProbes, readingGroupSize, input, output, range, group, numBins,
                       plan.cutoff, binStarts, rowStarts, binned, binnedRanks, binnedProbes, size, mesh);
    }

    DeviceProgram& program;
    const ProbeLayout& layout;
    ProbeMesh plan;
    int readingGroupSize, groupSize;
    DeviceArray binCounts, binStarts, rowStarts, nextSlots, places, binned, binnedRanks, binnedProbes;
    DeviceArray mesh, modes, sharpening;
    OpenMM::FFT3D fft;
};

}  // namespace

std::unique_ptr<ProbeSum> createProbeSum(Device& device, DeviceProgram& program, const ProbeLayout& layout,
                                         const ProbePlan& plan) {
    if (plan.mesh)
        return std::make_unique<MeshSum>(device, program, layout, *plan.mesh);
    return std::make_unique<PairSum>(device, program, layout);
}

}  // namespace PotMap
