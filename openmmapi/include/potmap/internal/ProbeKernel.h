#pragma once

#include <string>
#include <variant>
#include <vector>

#include "potmap/core/probes/ProbePlan.h"
#include "potmap/internal/Collector.h"

namespace PotMap {

/** Successive rows of the series, in the precision that they were computed in. */
using SeriesRows = std::variant<std::vector<float>, std::vector<double>>;

/**
 * Computes the probes' readings, and holds their weighted sums over each block of samples. Samples wait in a batch
 * until the collector takes them, so that a device never makes the host wait for a single one.
 */
class ProbeKernel : public SamplingKernel {
public:
    static std::string Name() { return "SampleFieldProbes"; }
    static constexpr int NumBlocks = 32;

    struct Sample {
        Box box;
        /** In kJ/mol/nm/e. It counts if the layout has a group for it. */
        Vector3 appliedField;
        int block;
        double weight;
        /** Whether endBatch() follows at once. */
        bool endsBatch;
    };

    struct Batch {
        /** For each sample, whether it was skipped because a position was not finite. */
        std::vector<int> skipped;
        /** One row for each sample, skipped or not. */
        SeriesRows rows;
    };

    explicit ProbeKernel(const OpenMM::Platform& platform) : SamplingKernel(Name(), platform) {}

    virtual ProbeCosts getCosts(double tolerance) const = 0;

    /** Allocate sums of zero, in place of any others, and return the most samples in a batch. `layout` stays valid. */
    virtual int allocate(const ProbeLayout& layout, bool periodic, double tolerance) = 0;
    /** The sums are kept. If this throws, another plan must be set before the next sample. */
    virtual void setPlan(const ProbePlan& plan) = 0;
    /** In the order of the ranks. */
    virtual void setCharges(const std::vector<double>& charges) = 0;
    /** In the place of setCharges(), and only on the host. The kernel sets their positions. */
    virtual void setMultipoles(const std::vector<Multipole>& /*sources*/) {}

    /** A call that throws has added nothing. */
    virtual void addSample(const Sample& sample) = 0;
    /** Send the samples since the last call on their way to the host. The batch before must have been taken. */
    virtual void endBatch() = 0;
    /** Wait for the batch that has ended. If this throws, it stays. */
    virtual Batch takeBatch() = 0;

    /** Make each block of the first half the sum of two neighbours, and the others zero. */
    virtual void mergeBlocks() = 0;
    virtual std::vector<double> getBlock(int block) = 0;
    virtual void setBlock(int block, std::vector<double> sums) = 0;
};

/** Throw, naming the size and the remedy, if the probes need more than the `available` bytes of `place`. */
void requireProbeMemory(double bytes, double available, const std::string& place);

}  // namespace PotMap
