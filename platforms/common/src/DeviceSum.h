#pragma once

#include <memory>
#include <vector>

#include "DeviceSources.h"

namespace PotMap {

/** Accumulates one pass of a plan on the device. The device, the plan and the sources must outlive it. */
class DeviceSum {
public:
    struct Setup {
        Device& device;
        const SumPlan& plan;
        DeviceSources& sources;
        /** Whether this is the accumulator that keeps the tally. */
        bool keepsTally;
    };

    /** `numSums` is the length of the array of double that holds its sums on the device. */
    DeviceSum(const Setup& setup, double numSums);
    DeviceSum(const DeviceSum&) = delete;
    DeviceSum& operator=(const DeviceSum&) = delete;
    virtual ~DeviceSum() = default;

    void setCharges(const std::vector<double>& charges);

    /** Get ready for a sample. Later steps do not fail. */
    virtual void prepare(const SampleGeometry& geometry, Sums& result) = 0;
    /** Read the positions into the accumulator's lists. It adds nothing. */
    virtual void place(const Grid& grid) = 0;
    /** If the plan rotates, this and place() only launch, and with arguments that do not depend on the box. */
    virtual void accumulate(const SampleGeometry& geometry) = 0;
    /** Count the sample, and do what is due after some samples only. */
    virtual void finish(const SampleGeometry& /*geometry*/) {}
    /** Allocate what send() needs, so that it cannot fail. */
    virtual void reserveHostSums();
    /** Start to move everything to the host, after reserveHostSums(). */
    virtual void send(Sums& result);
    /** Add what was sent, once it has arrived. This touches neither the device nor the tally. */
    virtual void receive(Sums& result) const;
    /** In the latest sample. This waits for the device. */
    virtual double countEvaluatedPairs() { return 0; }
    virtual double memory() const { return memoryOf(sums, counters, images, strengths.get()); }

protected:
    /** SOURCE_PARAMETERS. `hashes` is false for a second look at the same positions. */
    auto sourceArguments(const Grid& grid, bool hashes = true) {
        const Region reach = plan.needsImages() ? plan.reach(grid) : Region();
        return std::tuple_cat(
            sources.particleArguments(), sources.sampleArguments(keepsTally && hashes), std::tie(strengths.get()),
            std::tuple(static_cast<int>(plan.needsImages()), toDouble4(reach.low), toDouble4(reach.high)));
    }
    /** SAMPLE_PARAMETERS. */
    auto sampleArguments() const { return sources.sampleArguments(keepsTally); }

    /** What send() sent, once it has arrived. */
    const double* sentSums() const { return static_cast<const double*>(hostSums.get()); }

    /** Make `images`, of real4, long enough for `count`. */
    void reserveImages(double count);

    Device& device;
    const SumPlan& plan;
    DeviceSources& sources;
    DeviceProgram& program;
    const int numParticles;
    /** Unless a subclass says otherwise, indexed [layer][grid point]. */
    DeviceArray sums;
    DeviceArray counters, images;

private:
    bool keepsTally;
    StagedArray strengths;
    bool hasStrengths = false;
    /** Kept between reads: touching fresh memory takes longer than the copy. */
    std::shared_ptr<void> hostSums;
};

/** An accumulator that works from the lists of kernels/listing.cc, and puts its convolutions off. */
class ListedSum : public DeviceSum {
public:
    ListedSum(const Setup& setup, double numSums);

    void prepare(const SampleGeometry& geometry, Sums& result) override;
    void place(const Grid& grid) final;
    double memory() const override { return DeviceSum::memory() + memoryOf(layers, inCell, strays, listedLayers); }

protected:
    /** LIST_PARAMETERS. */
    auto listArguments() const { return std::tie(counters, images, inCell, strays, listedLayers, numKeptSlots); }

    const int numLayers;
    const int numKeptSlots;
    Backlog backlog;

private:
    DeviceArray layers, inCell, strays, listedLayers;
};

std::unique_ptr<DeviceSum> createDirectSum(const DeviceSum::Setup& setup);
std::unique_ptr<DeviceSum> createMeshSum(const DeviceSum::Setup& setup);
std::unique_ptr<DeviceSum> createPlaneSum(const DeviceSum::Setup& setup);

}  // namespace PotMap
