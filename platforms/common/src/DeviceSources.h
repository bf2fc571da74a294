#pragma once

#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "potmap/common/Device.h"

namespace PotMap {

/** The host side of kernels/sources.cc: the charges, OpenMM's positions, and each sample's geometry and tally. */
class DeviceSources {
public:
    /** `reordered` is set by whoever hears that OpenMM has reordered the atoms. The plan must outlive this. */
    DeviceSources(Device& device, const SamplePlan& plan, bool& reordered);

    void setCharges(const std::vector<double>& values);

    /** Begin a sample: give it a number, and put its geometry, with the fit, on the device. */
    void beginSample(const SampleGeometry& geometry);

    /** Ask, once the positions have been read, whether all were finite. */
    void requestVerdict();
    /** Waits only for the work before the request. */
    bool awaitVerdict();

    /** Move the tally into the sums. This waits for the device. */
    void count(Sums& sums);

    /** The arguments from PARTICLE_PARAMETERS to `sample`, for kernels that call loadSource(). */
    auto loadArguments() { return std::tuple_cat(particleArguments(), std::tie(charges, geometry, counters, sample)); }
    /** The arguments of admitSample(). */
    auto admitArguments() const { return std::tie(geometry, counters, sample, tally); }
    const DeviceArray& getGeometry() const { return geometry; }
    const DeviceArray& getCounters() const { return counters; }

    /** Make `list`, of real4, long enough for every image within reach in this geometry. */
    void reserveImages(DeviceArray& list, const SampleGeometry& sampleGeometry);

    double memory() const;

private:
    using Array = OpenMM::ArrayInterface*;
    std::tuple<Array, Array, Array, const DeviceArray&, int, int> particleArguments();
    void uploadFit();
    void updateCellOffsets();
    /** Copy without waiting. `staging` keeps the bytes until the device has them. */
    void upload(const DeviceArray& array, std::vector<char>& staging, const void* data);

    Device& device;
    OpenMM::ComputeContext& context;
    const SamplePlan& plan;
    bool& reordered;
    DeviceArray charges, geometry, counters, tally, cellOffsets;
    DeviceArray fitIndex, fitPositions, parents, edgeWeights;
    std::vector<char> stagedCharges, stagedOffsets;
    OpenMM::ComputeEvent uploaded, verdict;
    /** A slot whose cell offset is not zero, if the uploaded ones have any. */
    std::optional<int> wrappedSlot;
    /** The box that the geometry on the device was made from. */
    std::optional<Box> lastBox;
    int sample = 0;
};

}  // namespace PotMap
