#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "potmap/host/RealFft.h"
#include "potmap/internal/ProbeKernel.h"

namespace PotMap {

/** One sample as the host's loops see it. */
struct ProbeSample {
    Exact::Cell cell{};
    Exact::Truncation truncation{};
    /** The table of addWaves. */
    std::vector<double> waves;
    /** By rank, the coordinates along each box vector. The points follow, and then some padding. */
    std::array<std::vector<double>, 3> coordinates;
    std::vector<double> charges;

    Vector3 at(int rank) const { return {coordinates[0][rank], coordinates[1][rank], coordinates[2][rank]}; }
};

/** One probe in that sample. */
struct LocatedProbe {
    std::array<Exact::Site, 2> sites;
    int numSites;
    Exact::Exclusions exclusions;
};

/** The probes in double precision. As it stands, this is the Reference platform's kernel. */
class HostProbeKernel : public ProbeKernel {
public:
    /** The sources that estimatePairs handles at once. Coordinates are padded to allow a whole number of strips. */
    static constexpr int StripLength = 256;
    /** For each source of a strip, its potential and field, summed over a probe's sites. */
    using Strip = std::array<std::array<float, 4>, StripLength>;

    HostProbeKernel(const OpenMM::Platform& platform, OpenMM::ContextImpl& context);

    std::string getBackend() const override { return "Reference"; }
    bool usesDoublePrecision() const override { return true; }
    ProbeCosts getCosts(double tolerance) const override;
    int allocate(const ProbeLayout& layout, bool periodic, double tolerance) override;
    void setPlan(const ProbePlan& plan) override;
    void setCharges(const std::vector<double>& charges) override { current.charges = charges; }
    void setMultipoles(const std::vector<Multipole>& sources) final { multipoles = sources; }
    void addSample(const Sample& sample) override;
    void endBatch() override { ended = std::move(batch); }
    Batch takeBatch() override { return std::move(ended); }
    void mergeBlocks() override;
    std::vector<double> getBlock(int block) override;
    void setBlock(int block, std::vector<double> sums) override { blocks[block] = std::move(sums); }

protected:
    /** They stay valid throughout the sample. */
    virtual const std::vector<OpenMM::Vec3>& readPositions();

    /** Call task(index) for each index below `count`, perhaps in several threads. Tasks do not throw. */
    virtual void forEach(std::size_t count, const std::function<void(std::size_t)>& task);

    /** Whether estimatePairs is accurate enough for this tolerance. It is then told of each sample. */
    virtual bool canEstimate(double /*tolerance*/) const { return false; }
    virtual void prepareEstimates(const ProbeSample& /*sample*/) {}
    /**
     * The terms of the sources from rank `first` on, excluded or not. A source that may coincide with a site
     * gets a potential of NaN; the result says whether there may be one.
     */
    virtual bool estimatePairs(const ProbeSample& /*sample*/, const LocatedProbe& /*probe*/, int /*first*/,
                               Strip& /*terms*/) const {
        return false;
    }

private:
    bool placeSources(const Box& box);
    LocatedProbe locate(std::size_t probe) const;
    /** Add to a group's share of a probe. `reading` is summed over the probe's sites, with k = 1. */
    void addShare(std::size_t probe, int group, const LocatedProbe& located, const Exact::Reading& reading);

    void addAppliedField(const Vector3& field);

    void sumPairs(std::size_t probe);
    /** The same from estimatePairs. */
    void sumStrips(std::size_t probe);
    void addPair(const LocatedProbe& located, int rank, Exact::Reading& sum) const;

    void sumMultipoles(const Box& box);

    void sumOnMesh(const ProbeMesh& mesh, int group);
    Exact::Bins sortIntoBins(const ProbeMesh& mesh, int group);
    void convolve(const ProbeMesh& mesh, int group);

    OpenMM::ContextImpl& context;
    const ProbeLayout* layout = nullptr;
    bool estimates = false;
    double accuracy = 0;
    ProbePlan plan;
    /** A block is empty while it is zero. */
    std::array<std::vector<double>, NumBlocks> blocks;
    Batch batch, ended;

    std::vector<OpenMM::Vec3> copiedPositions;
    ProbeSample current;
    /** By rank; empty if the sources are point charges. */
    std::vector<Multipole> multipoles;
    std::vector<double> readings;

    std::unique_ptr<RealFft> fft;
    std::vector<double> sharpening, modeFactors;
    Box boxOfFactors{};
    std::vector<int> binStarts, rowStarts, binnedRanks;
    std::vector<Exact::Packed> binned;
};

}  // namespace PotMap
