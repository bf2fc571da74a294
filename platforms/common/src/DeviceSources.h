#pragma once

#include <memory>
#include <optional>
#include <tuple>
#include <vector>

#include "potmap/common/DeviceParticles.h"

namespace PotMap {

/** The host side of kernels/sources.cc: the charges, OpenMM's positions, and each sample's geometry and tally. */
class DeviceSources {
public:
    DeviceParticles particles;
    DeviceProgram& program;

    /** The plan must outlive this. */
    DeviceSources(Device& device, const SamplePlan& plan);

    void setCharges(const std::vector<double>& values);

    /** Begin a sample: give it a number, and put its geometry, with the fit, on the device. */
    void beginSample(const SampleGeometry& geometry);

    /** Move the tally into the sums. This waits for the device. */
    void count(Sums& sums);

    const DeviceArray& getCounters() const { return particles.getStatus(); }
    /** The arguments from PARTICLE_PARAMETERS to `sample`, for kernels that call loadSource(). */
    auto loadArguments() {
        return std::tuple_cat(particles.arguments(), std::tie(charges.get(), geometry, getCounters()),
                              std::tuple(particles.getSample()));
    }
    /** The arguments of admitSample(). */
    auto admitArguments() const {
        return std::tuple_cat(std::tie(geometry, getCounters()), std::tuple(particles.getSample()), std::tie(tally));
    }
    const DeviceArray& getGeometry() const { return geometry; }

    /** Make `list`, of real4, long enough for every image within reach in this geometry. */
    void reserveImages(DeviceArray& list, const SampleGeometry& sampleGeometry);

    double memory() const;

private:
    void uploadFit();

    Device& device;
    OpenMM::ComputeContext& context;
    const SamplePlan& plan;
    StagedArray charges;
    DeviceArray geometry, tally;
    DeviceArray fitIndex, fitPositions, parents, edgeWeights;
    /** The box that the geometry on the device was made from. */
    std::optional<Box> lastBox;
};

}  // namespace PotMap
