#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <algorithm>
#include <limits>

#include "Generator.h"
#include "ProblemClass.h"

namespace PotMap::EP {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

void ignore(double) {}

TEST(Generator, AddingAlongAStreamGivesTheSequence) {
    constexpr std::uint64_t Stream = 12345;
    const std::uint64_t first = Generator::firstState(Stream);
    // The last step is that of class E.
    for (const std::uint64_t step : {0, 1, 2, 77777, (1 << 20) - 1}) {
        const std::uint64_t pair = step * Generator::Streams + Stream;
        const std::uint64_t x = 271828183 * Generator::power(1220703125, 2 * pair + 1) % (1ULL << 46);
        const auto state = static_cast<std::int64_t>(first + step * first * Generator::StepFactor);
        EXPECT_EQ(state * 0x1p-63, 2 * (x * 0x1p-46) - 1) << "step " << step;
    }
}

TEST(Cpu, EveryInstructionSetAgreesWithReference) {
    for (const bool absoluteSums : {false, true}) {
        const Job job{21, absoluteSums};
        const Tally expected = runOnReference(job, ignore).tally;
        for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(target);
            SCOPED_TRACE(cpuInstructionSet());
            const Tally found = runOnCpu(job, 1, ignore).tally;
            EXPECT_EQ(found.counts, expected.counts);
            EXPECT_NEAR(found.sumX / expected.sumX, 1, 1e-11);
            EXPECT_NEAR(found.sumY / expected.sumY, 1, 1e-11);
        }
        hwy::SetSupportedTargetsForTest(0);
    }
}

TEST(Cpu, ThreadsChangeNothing) {
    const Tally expected = runOnCpu({22}, 1, ignore).tally;
    for (const int threads : {2, 3, 17}) {
        const Tally found = runOnCpu({22}, threads, ignore).tally;
        EXPECT_EQ(found.counts, expected.counts);
        EXPECT_EQ(found.sumX, expected.sumX);
        EXPECT_EQ(found.sumY, expected.sumY);
    }
}

TEST(Cpu, ProgressRisesToOne) {
    std::vector<double> fractions;
    runOnCpu({20}, 1, [&](double fraction) { fractions.push_back(fraction); });
    ASSERT_GT(fractions.size(), 100U);
    EXPECT_TRUE(std::is_sorted(fractions.begin(), fractions.end()));
    EXPECT_EQ(fractions.back(), 1);
}

class Verification : public testing::Test {
protected:
    const ProblemClass& problem = findClass("S");
    Tally tally{problem.signedSums.x, problem.signedSums.y, *problem.counts};

    [[nodiscard]] std::vector<std::string> mismatches() const { return findMismatches(problem, false, tally); }
};

TEST_F(Verification, SumsHaveNpbsTolerance) {
    tally.sumX *= 1 + 0.9e-8;
    EXPECT_THAT(mismatches(), ElementsAre());
    tally.sumY *= 1 + 1.1e-8;
    EXPECT_THAT(mismatches(), ElementsAre(HasSubstr("sum of Y")));
}

TEST_F(Verification, TheSignCounts) {
    tally.sumX = -tally.sumX;
    EXPECT_THAT(mismatches(), ElementsAre(HasSubstr("sum of X")));
}

TEST_F(Verification, NonFiniteSumsFail) {
    tally.sumX = std::numeric_limits<double>::quiet_NaN();
    tally.sumY = -std::numeric_limits<double>::infinity();
    EXPECT_THAT(mismatches(), ElementsAre(HasSubstr("sum of X"), HasSubstr("sum of Y")));
}

TEST_F(Verification, OnePairInTheWrongAnnulusFails) {
    tally.counts[0]--;
    tally.counts[9]++;
    EXPECT_THAT(mismatches(), ElementsAre(HasSubstr("count 0"), HasSubstr("count 9")));
}

TEST_F(Verification, SignedSumsAreNotAbsoluteOnes) {
    EXPECT_THAT(findMismatches(problem, true, tally), ElementsAre(HasSubstr("sum of X"), HasSubstr("sum of Y")));
}

TEST_F(Verification, ClassEHasNoCountsButItsPairsAreChecked) {
    const ProblemClass& largest = findClass("E");
    tally = {largest.signedSums.x, largest.signedSums.y, {largest.gaussianPairs}};
    EXPECT_THAT(findMismatches(largest, false, tally), ElementsAre());
    tally.counts[3]++;
    EXPECT_THAT(findMismatches(largest, false, tally), ElementsAre(HasSubstr("number of pairs")));
}

TEST(Classes, HaveTheirSizesAndSpecsNames) {
    const std::vector<std::pair<std::string, int>> sizes{{"S", 24},     {"W", 25},  {"A", 28}, {"B", 30},
                                                         {"c", 32},     {"D", 36},  {"E", 40}, {"test", 25},
                                                         {"train", 32}, {"ref", 36}};
    for (const auto& [name, log2Pairs] : sizes) {
        const ProblemClass& problem = findClass(name.c_str());
        EXPECT_EQ(problem.log2Pairs, log2Pairs) << name;
        if (problem.counts) {
            EXPECT_EQ((Tally{0, 0, *problem.counts}.pairs()), problem.gaussianPairs) << name;
        }
    }
}

}  // namespace
}  // namespace PotMap::EP
