#include "cuda/CudaProgram.h"

#include <EpKernelSources.h>
#include <potmap/cuda/CudaReduction.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "Generator.h"

namespace PotMap::EP::CudaProgram {
namespace {

constexpr int TableBits = 8;
constexpr int TableSize = 1 << TableBits;

/** The 2 of -2 ln t, and the square of the 3/8 that the kernel's root leaves out. */
constexpr double LogScale = 2 * (3.0 / 8) * (3.0 / 8);

std::string literal(double value) {
    std::ostringstream text;
    text << '(' << std::hexfloat << value << ')';
    return text.str();
}

std::string literal(std::uint64_t value) {
    return std::to_string(value) + "ull";
}

}  // namespace

std::uint64_t stepsPerSegment(const Job& job) {
    return std::min<std::uint64_t>(256, Generator::stepsFor(job.log2Pairs));
}

std::string source() {
    return std::string(cudaReductionSource()) + KernelSources::gaussianPairs;
}

std::map<std::string, std::string> defines(const Job& job) {
    // The series of ln(1 + r) for |r| <= h. Chebyshev's r^5 = 5/4 h^2 r^3 - 5/16 h^4 r (to within h^5 / 16) folds the
    // fifth term into the others, which leaves an error of 4e-16.
    constexpr double h = 0.5 / TableSize;
    return {
        {"ABSOLUTE_SUMS", job.absoluteSums ? "true" : "false"},
        {"ANNULI", std::to_string(Annuli)},
        {"BLOCK_SIZE", std::to_string(BlockSize)},
        {"FIRST_STATE", literal(Generator::firstState(0))},
        {"LOG_1", literal(-LogScale * (1 - h * h * h * h / 16))},
        {"LOG_2", literal(LogScale / 2)},
        {"LOG_3", literal(-LogScale * (1.0 / 3 + h * h / 4))},
        {"LOG_4", literal(LogScale / 4)},
        {"LOG_PER_HALVING", literal(LogScale * std::log(2.0) * 0x1p-20)},
        {"MULTIPLIER", literal(Generator::Multiplier)},
        {"STEP_FACTOR", literal(Generator::StepFactor)},
        {"STEPS_PER_SEGMENT", std::to_string(stepsPerSegment(job))},
        {"STREAMS", std::to_string(Generator::Streams)},
        {"TABLE_BITS", std::to_string(TableBits)},
    };
}

std::vector<LogEntry> makeLogTable() {
    // The kernel writes its scaled t as c (1 + r) 2^(128 - halvings), so the true t is 4 c (1 + r) / 2^halvings.
    std::vector<LogEntry> table(TableSize);
    for (int i = 0; i < TableSize; i++) {
        const double reciprocal = 1 / (1 + (i + 0.5) / TableSize);
        table[i] = {reciprocal * 0x1p-128, static_cast<double>(LogScale * std::log(reciprocal / 4.0L))};
    }
    return table;
}

}  // namespace PotMap::EP::CudaProgram
