// The whole program, on made-up GPUs that can be told to misbehave.

#include <gmock/gmock.h>

#include <limits>
#include <sstream>

#include "ProblemClass.h"
#include "Program.h"
#include "ProgressBar.h"

namespace PotMap::EP {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Program : public testing::Test {
protected:
    std::function<void(int device, Tally&)> corrupt = [](int, Tally&) {};
    std::vector<int> devicesUsed;
    std::ostringstream out;
    std::ostringstream err;

    int run(const std::vector<std::string>& arguments) {
        Cuda cuda;
        cuda.devices = {{"First", "9.0", 1 << 30}, {"Second \"B\"", "8.6", 1 << 30}, {"Third", "7.5", 1 << 30}};
        cuda.run = [this](const Job&, int device, int, const Progress&) {
            devicesUsed.push_back(device);
            const ProblemClass& problem = findClass("S");
            Tally tally{problem.signedSums.x, problem.signedSums.y, *problem.counts};
            corrupt(device, tally);
            return Result{tally, 0.5};
        };
        return runProgram(arguments, [&cuda] { return cuda; }, {out, err});
    }
};

TEST_F(Program, PrefersTheFirstGpu) {
    EXPECT_EQ(run({"S"}), 0);
    EXPECT_THAT(devicesUsed, ElementsAre(0));
    EXPECT_THAT(out.str(), AllOf(HasSubstr("Third"), HasSubstr("on CUDA 0 (First)"), HasSubstr(" SUCCESSFUL"),
                                 HasSubstr(" 67.11\n")));
    EXPECT_EQ(err.str(), "");
}

TEST_F(Program, ACorruptedResultExitsWithOne) {
    corrupt = [](int, Tally& tally) { tally.counts[2] ^= 1; };
    EXPECT_EQ(run({"S"}), 1);
    EXPECT_THAT(out.str(), HasSubstr("UNSUCCESSFUL"));
    EXPECT_THAT(err.str(), HasSubstr("CUDA 0 failed: count 2 is 1100360, but should be 1100361"));
}

TEST_F(Program, NanFailsAndLeavesTheJsonValid) {
    corrupt = [](int, Tally& tally) { tally.sumX = std::numeric_limits<double>::quiet_NaN(); };
    EXPECT_EQ(run({"S", "--json"}), 1);
    EXPECT_THAT(out.str(), AllOf(HasSubstr("\"sx\": null"), HasSubstr("\"verified\": false"),
                                 HasSubstr(R"("Second \"B\"", "compute_capability": "8.6")")));
}

TEST_F(Program, AllTestsEveryGpuAndLeadsWithTheOneThatFailed) {
    corrupt = [](int device, Tally&) {
        if (device == 1) {
            throw std::runtime_error("fell off\nthe bus");
        }
    };
    EXPECT_EQ(run({"S", "--device", "all", "--json"}), 1);
    EXPECT_THAT(devicesUsed, ElementsAre(0, 1, 2));
    const std::string json = out.str();
    EXPECT_THAT(json.substr(0, json.find("\"runs\"")),
                AllOf(HasSubstr("\"device\": 1"), HasSubstr("\"verified\": false")));
    EXPECT_EQ(err.str(), "potmap-ep: CUDA 1 failed: fell off the bus\n");
}

TEST_F(Program, AFailingGpuIsNotReplacedByTheCpu) {
    corrupt = [](int, Tally&) { throw std::runtime_error("no compiler"); };
    EXPECT_EQ(run({"S"}), 1);
    EXPECT_THAT(out.str(), Not(HasSubstr("SUCCESSFUL")));
}

TEST_F(Program, AMissingDeviceListsThosePresent) {
    EXPECT_EQ(run({"S", "--device", "3"}), 2);
    EXPECT_THAT(err.str(), AllOf(HasSubstr("choose from 0 (First), 1 ("), EndsWith("2 (Third), all\n")));
    EXPECT_EQ(out.str(), "");
    EXPECT_EQ(run({"S", "--device=2"}), 0);
    EXPECT_THAT(devicesUsed, ElementsAre(2));
}

TEST_F(Program, ThreadsSelectTheCpu) {
    EXPECT_EQ(run({"--threads", "2", "S"}), 0);
    EXPECT_THAT(devicesUsed, ElementsAre());
}

TEST_F(Program, LostOutputIsAFailure) {
    out.setstate(std::ios::badbit);
    EXPECT_EQ(run({"S"}), 1);
    EXPECT_THAT(err.str(), HasSubstr("cannot write"));
}

std::string drawBar(bool terminal, double quietSeconds) {
    std::ostringstream text;
    {
        ProgressBar bar(text, terminal, quietSeconds);
        for (int step = 1; step <= 1000; step++) {
            bar.show(step / 1000.0);
        }
    }
    return text.str();
}

TEST(ProgressBar, SuitsShortRunsLogsAndTerminals) {
    EXPECT_EQ(drawBar(true, 1e6), "");
    const std::string log = drawBar(false, 0);
    EXPECT_EQ(std::count(log.begin(), log.end(), '\n'), 11);
    EXPECT_THAT(log, AllOf(StartsWith("[...."), HasSubstr("####] 100%"), Not(HasSubstr("\r"))));
    EXPECT_THAT(drawBar(true, 0), AllOf(HasSubstr(" 37%"), Not(HasSubstr("\n")), EndsWith("\r\x1b[K")));
}

}  // namespace
}  // namespace PotMap::EP
