#pragma once

#include <optional>
#include <string>

#include "Charges.h"
#include "openmm/Kernel.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/core/Average.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

/** Builds one Context's average: derives each sample's geometry, and plans, drives and drains the kernel. */
class Sampler {
public:
    /** The settings must be valid for the System. Nothing large is allocated before the first sample. */
    Sampler(OpenMM::ContextImpl& context, Settings settings, Charges charges, bool periodic);

    /** See SampleKernel::addSample(). */
    bool addSample(bool report);
    SampleTimings timeSamples(int count);

    /** Choose the grid from the current positions, unless it is chosen already. Throws if one is not finite. */
    Grid defineGrid();

    std::int64_t countSamples();
    /** The average, with everything that the kernel held. */
    Average& collect();
    void replaceAverage(Average replacement);

    void setCharges(Charges replacement);
    const Charges& getCharges() const { return charges; }
    /** The net charge, of those that samples have seen, that is farthest from zero. */
    double getLargestNetCharge() const { return largestNetCharge; }

    bool isPeriodic() const { return periodic; }
    std::string getBackend() { return kernel().getBackend(); }

private:
    SampleKernel& kernel() { return handle.getAs<SampleKernel>(); }
    Box currentBox();
    /** The layout, chosen now if need be; null if that is impossible because a position is not finite. */
    const GridLayout* findLayout(const Box& box);
    /** Get the kernel ready for a sample of the current state. Nothing is returned if the sample must be skipped. */
    std::optional<SampleGeometry> prepareSample();
    void checkBox(const Box& box) const;
    void configure(const GridLayout& layout, const SampleGeometry& geometry);
    void convolve();
    /** The samples that can be added before the block may be full. */
    std::int64_t roomInBlock() const;
    void finishSamples(int count);

    OpenMM::ContextImpl& context;
    const Settings settings;
    Charges charges;
    const bool periodic;
    OpenMM::Kernel handle;
    std::optional<FitPlan> fit;
    Average average;

    /** What the kernel is configured for. */
    std::optional<SamplePlan> plan;
    Box latestBox{};
    bool boxChanges = false;
    bool kernelHasCharges = false;
    bool needsConvolution = false;
    bool needsCollection = false;
    /** An upper bound on the samples in the open block, since a device skips samples without telling. */
    std::int64_t samplesInBlock = 0;
    double largestNetCharge = 0;
};

}  // namespace PotMap
