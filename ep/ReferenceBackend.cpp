#include <algorithm>
#include <cmath>

#include "Backend.h"
#include "Generator.h"
#include "Stopwatch.h"

namespace PotMap::EP {

Result runOnReference(const Job& job, const Progress& progress) {
    constexpr std::uint64_t Modulus = 1ULL << Generator::Bits;
    constexpr std::uint64_t PairsPerReport = 1 << 20;
    const Stopwatch stopwatch;

    std::uint64_t state = Generator::Seed;
    const auto nextCoordinate = [&state] {
        state = state * Generator::Multiplier % Modulus;
        return 2 * (static_cast<double>(state) / Modulus) - 1;
    };

    Tally tally;
    const std::uint64_t pairs = 1ULL << job.log2Pairs;
    for (std::uint64_t pair = 1; pair <= pairs; pair++) {
        const double x = nextCoordinate();
        const double y = nextCoordinate();
        const double t = x * x + y * y;
        if (t <= 1) {
            const double factor = std::sqrt(-2 * std::log(t) / t);
            const double sizeX = std::abs(x * factor);
            const double sizeY = std::abs(y * factor);
            tally.sumX += job.absoluteSums ? sizeX : x * factor;
            tally.sumY += job.absoluteSums ? sizeY : y * factor;
            tally.counts.at(static_cast<int>(std::max(sizeX, sizeY)))++;
        }
        if (pair % PairsPerReport == 0) {
            progress(static_cast<double>(pair) / static_cast<double>(pairs));
        }
    }
    return {tally, stopwatch.seconds()};
}

}  // namespace PotMap::EP
