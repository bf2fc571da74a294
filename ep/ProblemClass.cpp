#include "ProblemClass.h"

#include <strings.h>

#include <cmath>
#include <iomanip>
#include <sstream>

namespace PotMap::EP {
namespace {

// The results published with the NAS Parallel Benchmarks (NASA Ames Research Center).
constexpr std::array<ProblemClass, 7> Classes{{
    {"S",
     "",
     24,
     {-3247.83465203474, -6958.407078382297},
     {10512994.20395306, 10515171.31857535},
     13176389,
     Counts{6140517, 5865300, 1100361, 68546, 1648, 17, 0, 0, 0, 0}},
    {"W",
     "test",
     25,
     {-2863.319731645753, -6320.053679109499},
     {21025055.25182392, 21031622.09578822},
     26354769,
     Counts{12281576, 11729692, 2202726, 137368, 3371, 36, 0, 0, 0, 0}},
    {"A",
     "",
     28,
     {-4295.875165629892, -15807.32573678431},
     {168223563.2304711, 168219512.3368299},
     210832767,
     Counts{98257395, 93827014, 17611549, 1110028, 26536, 245, 0, 0, 0, 0}},
    {"B",
     "",
     30,
     {40338.15542441498, -26606.69192809235},
     {672892754.3423024, 672895182.2504275},
     843345606,
     Counts{393058470, 375280898, 70460742, 4438852, 105691, 948, 5, 0, 0, 0}},
    {"C",
     "train",
     32,
     {47643.67927995374, -80840.72988043731},
     {2691444083.862931, 2691519118.724585},
     3373275903,
     Counts{1572172634, 1501108549, 281805648, 17761221, 424017, 3821, 13, 0, 0, 0}},
    {"D",
     "ref",
     36,
     {198248.1200946593, -102059.6636361769},
     {43063502808.12112, 43063475718.59157},
     53972171957,
     Counts{25154622775, 24017899906, 4508609839, 284201296, 6776403, 61541, 197, 0, 0, 0}},
    {"E",
     "",
     40,
     {-531971.744153, -368883.4557731},
     {689016966316.7274, 689016467068.8535},
     863554308186,
     std::nullopt},
}};

/** NPB's bound on the relative error of a sum. */
constexpr double Tolerance = 1e-8;

template <typename T>
std::string mismatch(const std::string& quantity, T found, T published) {
    std::ostringstream text;
    text << std::setprecision(16) << quantity << " is " << found << ", but should be " << published;
    return text.str();
}

}  // namespace

const ProblemClass& findClass(const char* name) {
    for (const ProblemClass& candidate : Classes) {
        if (strcasecmp(name, candidate.name) == 0 || (*name != 0 && strcasecmp(name, candidate.specName) == 0)) {
            return candidate;
        }
    }
    throw UsageError("unknown class '" + std::string(name) + "'; choose from S, W, A, B, C, D, E, test, train, ref");
}

std::vector<std::string> findMismatches(const ProblemClass& problem, bool absoluteSums, const Tally& tally) {
    std::vector<std::string> mismatches;
    const auto checkSum = [&](const char* quantity, double found, double published) {
        const bool close = std::abs(found - published) <= Tolerance * std::abs(published);  // False for NaN.
        if (!close) {
            mismatches.push_back(mismatch(quantity, found, published));
        }
    };
    const Sums& sums = absoluteSums ? problem.absoluteSums : problem.signedSums;
    checkSum("the sum of X", tally.sumX, sums.x);
    checkSum("the sum of Y", tally.sumY, sums.y);
    if (tally.pairs() != problem.gaussianPairs) {
        mismatches.push_back(mismatch("the number of pairs", tally.pairs(), problem.gaussianPairs));
    }
    if (problem.counts) {
        const Counts& published = *problem.counts;
        for (int annulus = 0; annulus < Annuli; annulus++) {
            if (tally.counts[annulus] != published[annulus]) {
                mismatches.push_back(
                    mismatch("count " + std::to_string(annulus), tally.counts[annulus], published[annulus]));
            }
        }
    }
    return mismatches;
}

}  // namespace PotMap::EP
