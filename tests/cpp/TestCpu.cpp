// What only the CPU kernel has: threads, instruction sets, and loops that work in pieces of a fixed size.

#include <cstdlib>

#include "Harness.h"
#include "openmm/Platform.h"

namespace Testing {
namespace {

class CpuLoops : public ::testing::Test {
protected:
    void SetUp() override {
        if (const std::string reason = whyAbsent(cpu); !reason.empty()) {
            GTEST_SKIP() << reason;
        }
    }

    /** Each map of one frame, in a Context of its own. */
    static std::vector<std::vector<double>> compute(Simulation& simulation, const Frame& frame,
                                                    const std::string& platform, int threads) {
        OpenMM::VerletIntegrator integrator(0.001);
        std::map<std::string, std::string> properties;
        if (platform == "CPU") {
            properties["Threads"] = std::to_string(threads);
        }
        OpenMM::Context context(simulation.system, integrator, OpenMM::Platform::getPlatformByName(platform),
                                properties);
        context.setPositions(frame.positions);
        std::vector<std::vector<double>> maps;
        for (Force* force : simulation.maps) {
            force->addSample(context);
            maps.push_back(force->getMap(context).values);
        }
        return maps;
    }

    Target cpu{"CPU", ""};
};

TEST_F(CpuLoops, GiveTheSameBitsOnAnyNumberOfThreads) {
    const Frame frame = inBox(liquidWater(), triclinicBox(1.84), 3);
    Simulation simulation(cpu, frame);
    simulation.addMap().setGridSpacing(0.07);
    simulation.addMesh(Force::FullRange).setErrorTolerance(1e-2);
    const auto serial = compute(simulation, frame, "CPU", 1);
    for (const int threads : {2, 13}) {
        EXPECT_TRUE(compute(simulation, frame, "CPU", threads) == serial) << threads << " threads";
    }
}

TEST_F(CpuLoops, TakeMoreSourcesThanAListHoldsAndRowsOfAnyLength) {
    const Frame frame = randomFrame(triclinicBox(1.6), 1, 3000);
    Simulation simulation(cpu, frame);
    simulation.addMap().setGrid(Vec3(0.1, 0.2, 0.3), Vec3(0.05, 0.06, 0.07), 5, 3, 18);
    simulation.addMesh(Force::FullRange, 0.1).setGrid(Vec3(0.1, 0.2, 0.3), Vec3(0.3, 0.4, 0.02), 2, 1, 131);
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_F(CpuLoops, LoseNoSampleOfAFullOrAPartBatch) {
    const Frame frame = randomFrame(triclinicBox(1.6), 1);
    Simulation simulation(cpu, frame);
    simulation.addMesh(Force::ShortRange).setGrid(Vec3(0.1, 0.2, 0.3), Vec3(0.05, 0.06, 0.07), 5, 3, 9);
    simulation.addMesh(Force::FullRange).setGrid(Vec3(0.1, 0.2, 0.3), Vec3(0.05, 0.06, 0.07), 5, 3, 2);
    for (unsigned seed = 0; seed < 37; seed++) {
        simulation.sample(randomFrame(triclinicBox(1.6), seed));
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_F(CpuLoops, GiveOneSampleAsTheMeanOfManyLikeIt) {
    // So few sources would fill a batch only after thousands of samples. Equal terms all round the same way.
    const Frame frame = randomFrame(triclinicBox(3.1), 1, 2);
    Simulation simulation(cpu, frame);
    Force& force = simulation.addMesh(Force::FullRange, 0.1);
    force.setGrid(Vec3(0.1, 0.2, 0.3), Vec3(0.5, 0.6, 0.7), 5, 3, 4);
    simulation.sample(frame);
    const std::vector<double> one = force.getMap(simulation.context()).values;
    for (int i = 0; i < 20000; i++) {
        force.addSample(simulation.context());
    }
    EXPECT_LE(relativeL2(force.getMap(simulation.context()).values, one), 2e-6);
}

TEST_F(CpuLoops, KeepTheirAccuracyAtExtremeLengths) {
    ASSERT_EQ(whyAbsent({"Reference", ""}), "");
    // Every charge is just off a point, where a float would lose most of the distance.
    Frame frame = opened(randomFrame(rectangularBox(1, 1, 1), 1));
    Random random(1);
    for (int i = 0; i < UsualCount; i++) {
        frame.positions[i] = Vec3(0.7 * (i % 17), 0.7 * (i % 3), 0.7 * (i % 2)) + random.vector(1e-4, 4e-4);
        frame.charges[i] += 0.2;  // Smeared far beyond their distances, neutral charges cancel down to rounding.
    }
    Simulation simulation(cpu, frame);
    for (const double cutoff : {1e-3, 1.2, 1e6}) {
        for (const double sigma : {0.0, 1e-6, 3e-4, 50.0}) {
            Force& force = simulation.addMap();
            force.setGrid(Vec3(0, 0, 0), Vec3(0.7, 0.7, 0.7), 17, 3, 2);
            force.setCutoffDistance(cutoff);
            force.setSmearing(sigma);
        }
    }
    const auto values = compute(simulation, frame, "CPU", 1);
    const auto expected = compute(simulation, frame, "Reference", 1);
    for (size_t i = 0; i < values.size(); i++) {
        EXPECT_LE(relativeL2(values[i], expected[i]), cpu.directBound())
            << "cutoff " << simulation.maps[i]->getCutoffDistance() << ", smearing "
            << simulation.maps[i]->getSmearing();
    }
}

TEST_F(CpuLoops, RefuseAnUnknownInstructionSet) {
    const char* variable = "POTMAP_CPU_INSTRUCTIONS";
    const char* value = std::getenv(variable);
    const std::string before = value != nullptr ? value : "";
    const Frame frame = randomFrame(triclinicBox(1.6), 1);
    Simulation simulation(cpu, frame);
    simulation.addMap();
    setenv(variable, "MMX", 1);
    EXPECT_TRUE(refuses([&] { compute(simulation, frame, "CPU", 1); }, "is MMX, but this processor runs"));
    setenv(variable, before.c_str(), 1);
}

}  // namespace
}  // namespace Testing
