#pragma once

#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "potmap/common/Device.h"

namespace PotMap {

/** An array on the device that the host fills without waiting. */
class StagedArray {
public:
    StagedArray(Device& device, double count, int elementSize, const std::string& name);

    /** Copy as many bytes as the array holds. */
    void upload(const void* data);
    /** For an array of type `real`. */
    void uploadReals(const std::vector<double>& values);
    const DeviceArray& get() const { return array; }

private:
    DeviceArray array;
    /** Keeps the bytes until the device has them. */
    std::shared_ptr<void> staging;
    OpenMM::ComputeEvent uploaded;
};

/** The host side of kernels/particles.cc: OpenMM's positions, and whether a sample's were all finite. */
class DeviceParticles {
public:
    /**
     * With an open boundary, positions are unwrapped. The device must outlive this. The samples' numbers begin again
     * after `lastNumber`, which is even.
     */
    DeviceParticles(Device& device, bool periodic, int lastNumber = 1 << 30);

    /** Give the next sample its number. Returns the box for loadPosition(): `box` itself if it is periodic. */
    Box beginSample(const Box& box);

    using Array = OpenMM::ArrayInterface*;
    using Arguments = std::tuple<Array, Array, Array, const DeviceArray&, int, int>;
    /** PARTICLE_PARAMETERS. */
    Arguments arguments();
    bool unwraps() const { return wrappedSlot.has_value(); }

    /** Never 0, and odd and even in turn. A kernel that meets a position that is not finite stores it in `status[0]`.
     */
    int getSample() const { return sample; }
    /** NumStatusWords ints that start at 0. All but the first are for the owner's own counters. */
    const DeviceArray& getStatus() const { return status; }
    static constexpr int NumStatusWords = 8;

    /** Ask, once a kernel has read the positions, whether all were finite. */
    void requestVerdict();
    /** Waits only for the work before the request. */
    bool awaitVerdict();

    double memory() const { return memoryOf(status, cellOffsets.get()); }

private:
    void updateCellOffsets();

    Device& device;
    OpenMM::ComputeContext& context;
    bool periodic;
    int lastNumber;
    DeviceArray status;
    StagedArray cellOffsets;
    OpenMM::ComputeEvent verdict;
    /** The device's count of reorderings when the offsets were last looked at. */
    std::optional<std::int64_t> seenReorderings;
    /** A slot whose cell offset is not zero, if the uploaded ones have any. */
    std::optional<int> wrappedSlot;
    int sample = 0;
};

}  // namespace PotMap
