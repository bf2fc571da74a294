#pragma once

#include <optional>
#include <tuple>
#include <utility>

#include "potmap/common/DeviceParticles.h"
#include "potmap/core/average/Sums.h"

namespace PotMap {

/** The source stage on the device, kernels/fitting.cc: each sample's number, geometry and fit, and the tally. */
class DeviceSources {
public:
    /** With so few numbers, samples can repeat their launches. admitSample() makes each number fit for use again. */
    static constexpr int NumSampleNumbers = 2;

    /** The plan must outlive this. */
    DeviceSources(Device& device, const SamplePlan& plan);

    /** A sample that runs beside the simulation reads copies of OpenMM's arrays as they are now. */
    void setAside(bool isAside);
    bool runsAside() const { return readsCopies; }
    /** PARTICLE_PARAMETERS. */
    DeviceParticles::Arguments particleArguments();

    /** Overwrite OpenMM's positions, which must be in the System's order, without waiting for the device. */
    void loadPositions(const double* coordinates);

    void beginSample(const SampleGeometry& geometry, double weight);

    /** SAMPLE_PARAMETERS. Exactly one kernel of a sample that loads, and one that admits, must keep the tally. */
    auto sampleArguments(bool keepsTally) const {
        return std::tuple_cat(std::tie(geometry, particles.getStatus()), std::tuple(particles.getSample()),
                              std::tie(tally), std::tuple(keepsTally ? mask : -1));
    }
    const DeviceArray& getGeometry() const { return geometry; }

    /** Move the tally into the sums. This waits for the device. */
    void count(Sums& sums);
    void collectOffsets(Sums& sums);

    double memory() const;

    DeviceParticles particles;

private:
    Device& device;
    DeviceProgram& program;
    const SamplePlan& plan;
    int mask;
    DeviceArray geometry, tally;
    DeviceArray fitIndex, fitPositions, parents, weights, offsets;
    DeviceArray positionCopy, correctionCopy, orderCopy;
    std::optional<StagedArray> loaded;
    bool readsCopies = false;
    /** The box and the weight that the geometry on the device was made from. */
    std::optional<std::pair<Box, double>> latest;
};

}  // namespace PotMap
