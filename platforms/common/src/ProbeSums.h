#pragma once

#include <memory>
#include <tuple>
#include <vector>

#include "potmap/common/Device.h"
#include "potmap/core/probes/ProbePlan.h"

namespace PotMap {

/** One of the probes' two algorithms on a device. */
class ProbeSum {
public:
    using Array = const DeviceArray&;
    /** PROBE_PARAMETERS and OUTPUT_PARAMETERS of kernels/probes.cc. */
    using Input = std::tuple<Array, Array, Array, Array, Array, int, Array, int>;
    using Output = std::tuple<OpenMM::mm_int4, double, Array, Array>;

    ProbeSum() = default;
    ProbeSum(const ProbeSum&) = delete;
    ProbeSum& operator=(const ProbeSum&) = delete;
    virtual ~ProbeSum() = default;

    /** Enqueue the rest of a sample whose sources have been placed. */
    virtual void add(const Input& input, const Output& output, const DeviceArray& waves) = 0;
};

/** The device, the program and the layout must outlive it. */
std::unique_ptr<ProbeSum> createProbeSum(Device& device, DeviceProgram& program, const ProbeLayout& layout,
                                         const ProbePlan& plan);

}  // namespace PotMap
