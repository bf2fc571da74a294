#pragma once

#include "DeviceSources.h"

namespace PotMap {

/** One algorithm on the device. It adds to sums that are arrays of double with one value per grid point. */
class DeviceSum {
public:
    DeviceSum() = default;
    DeviceSum(const DeviceSum&) = delete;
    DeviceSum& operator=(const DeviceSum&) = delete;
    virtual ~DeviceSum() = default;

    /** Allocate whatever a sample with this geometry needs. Later steps do not fail. */
    virtual void reserve(const SampleGeometry& geometry) = 0;
    /** Read the positions into the algorithm's lists. It adds nothing. */
    virtual void place() = 0;
    virtual void accumulate(const Grid& grid, const DeviceArray& sums) = 0;
    virtual void convolve(const DeviceArray& /*sums*/) {}
    /** Add whatever else is still held back. */
    virtual void flush(const DeviceArray& /*sums*/) {}
    /** In the latest sample. This waits for the device. */
    virtual double countEvaluatedPairs() { return 0; }
    virtual double memory() const = 0;
};

/** The plan, the device and the sources must outlive what these return. */
std::unique_ptr<DeviceSum> createDirectSum(Device& device, const SamplePlan& plan, DeviceSources& sources);
std::unique_ptr<DeviceSum> createMeshSum(Device& device, const SamplePlan& plan, const MeshPlan& mesh,
                                         DeviceSources& sources);

}  // namespace PotMap
