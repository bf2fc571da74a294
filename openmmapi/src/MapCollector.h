#pragma once

#include <optional>
#include <string>

#include "openmm/Kernel.h"
#include "openmm/internal/ContextImpl.h"
#include "potmap/core/Average.h"
#include "potmap/internal/SampleKernel.h"

namespace PotMap {

/** Builds one Context's average: derives each sample's geometry, and plans, drives and drains the kernel. */
class MapCollector : public Collector {
public:
    /** The settings must be valid for the System. Nothing large is allocated before the first sample. */
    MapCollector(OpenMM::ContextImpl& context, Settings settings);

    std::string getBackend() override { return kernel().getBackend(); }
    Description describe() const override;
    bool addSample(bool report, double weight) override;
    std::int64_t countSamples() override;
    Record save() override { return collect().save(); }
    void restore(Record state) override { replaceAverage(Average::restore(state)); }
    void reset() override { replaceAverage({}); }

    SampleTimings timeSamples(int count);
    /** Choose the grid from the current positions, unless it is chosen already. Throws if one is not finite. */
    Grid defineGrid();
    PotentialMap getMap();
    /** With the boundary and the algorithm that are in effect. */
    const Settings& getSettings() const { return settings; }

private:
    /** The average, with everything that the kernel held. */
    Average& collect();
    void replaceAverage(Average replacement);
    SampleKernel& kernel() { return handle.getAs<SampleKernel>(); }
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

    Settings settings;
    OpenMM::Kernel handle;
    std::optional<FitPlan> fit;
    Average average;

    /** What the kernel is configured for. */
    std::optional<SamplePlan> plan;
    Box latestBox{};
    bool boxChanges = false;
    std::int64_t kernelCharges = 0;
    bool needsConvolution = false;
    bool needsCollection = false;
    /** An upper bound on the samples in the open block, since a device skips samples without telling. */
    std::int64_t samplesInBlock = 0;
    double largestNetCharge = 0;
};

}  // namespace PotMap
