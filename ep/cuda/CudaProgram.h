#pragma once

#include <map>

#include "Backend.h"

/** What the kernels of gaussianPairs.cu need from the host. None of it needs a driver. */
namespace PotMap::EP::CudaProgram {

constexpr int BlockSize = 512;

/** The steps that a thread takes along one stream before it moves to another. */
std::uint64_t stepsPerSegment(const Job& job);

std::string source();
std::map<std::string, std::string> defines(const Job& job);

/** Splits [1, 2) into equal intervals. For each one's centre c, holds 1 / c and ln c, both scaled for the kernel. */
struct LogEntry {
    double reciprocal;
    double logarithm;
};
std::vector<LogEntry> makeLogTable();

}  // namespace PotMap::EP::CudaProgram
