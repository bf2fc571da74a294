#pragma once

#include <ostream>

#include "Options.h"

namespace PotMap::EP {

/** A device that EP can run on. */
struct Device {
    Platform platform;
    int index;  ///< Among the platform's devices.
    std::string name;
};

/** One device's attempt at the problem. */
struct Run {
    Device device;
    std::optional<Result> result;       ///< Empty if the device stopped with an error.
    std::vector<std::string> failures;  ///< That error, or the mismatches. None means verified.
};

/** Every device, best first. */
std::vector<Device> listDevices(const Cuda& cuda);

/** For example "CUDA 0" or "CPU". */
std::string labelOf(const Device& device);

void printDevices(std::ostream& out, const Cuda& cuda);
/** The result block of the NAS Parallel Benchmarks. */
void printResult(std::ostream& out, const Options& options, const Result& result, bool verified);

std::string devicesAsJson(const Cuda& cuda);
/** The first run that failed, or else the first run, with all of them under "runs". */
std::string runsAsJson(const Options& options, const Cuda& cuda, const std::vector<Run>& runs);

}  // namespace PotMap::EP
