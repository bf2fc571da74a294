#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

namespace PotMap::EP {

/** Bad arguments, which end the program with code 2. The message is one line and names the valid choices. */
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

constexpr int Annuli = 10;
using Counts = std::array<std::uint64_t, Annuli>;

/** The sums of the deviates X and Y, and the number of pairs with l <= max(|X|, |Y|) < l + 1. */
struct Tally {
    double sumX = 0;
    double sumY = 0;
    Counts counts{};

    [[nodiscard]] std::uint64_t pairs() const {
        return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
    }
};

struct Job {
    int log2Pairs = 0;          ///< At least 20: a step of every stream.
    bool absoluteSums = false;  ///< Sum |X| and |Y|, as NPB 3.4.2 does.
};

struct Result {
    Tally tally;
    double seconds = 0;  ///< Seeding, generating and summing, but not compiling.
    int workers = 1;     ///< Threads on the CPU, blocks on a GPU.
};

/** Hears the fraction done, on the thread that started the run. */
using Progress = std::function<void(double)>;

/** The plain loop that follows NPB's definition. */
Result runOnReference(const Job& job, const Progress& progress);

/** The result, sums included, is the same for any number of threads. */
Result runOnCpu(const Job& job, int threads, const Progress& progress);

/** The processors that this process may run on. */
int availableThreads();

/** The instruction set that runOnCpu() picks on this processor. */
std::string cpuInstructionSet();

struct Gpu {
    std::string name;
    std::string computeCapability;
    std::size_t memoryBytes = 0;
};

/** What the CUDA module gives the program. */
struct Cuda {
    std::vector<Gpu> devices;  ///< By device index.
    std::string whyNot;        ///< Why there are no devices.
    /** 0 blocks fills the device. */
    std::function<Result(const Job& job, int device, int blocks, const Progress& progress)> run;
};

/** Loads the CUDA module. Whatever goes wrong becomes whyNot. */
Cuda loadCuda();

}  // namespace PotMap::EP

/** The CUDA module's one export. Throws if the driver cannot start. */
extern "C" __attribute__((visibility("default"))) void potmapEpConnectCuda(PotMap::EP::Cuda& cuda);
