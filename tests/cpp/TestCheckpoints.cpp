// Checkpoints of the map: between platforms, after a roll-back, stored ones and bad ones.

#include <sstream>

#include "AverageSupport.h"
#include "StoredCheckpoint.h"

namespace Testing {
namespace {

SUITE_ON_EVERY_PLATFORM(Checkpoints);

std::string saveCheckpoint(const Force& force, Simulation& simulation) {
    std::ostringstream stream;
    force.createCheckpoint(simulation.context(), stream);
    return stream.str();
}

void loadCheckpoint(Force& force, Simulation& simulation, const std::string& bytes) {
    std::istringstream stream(bytes);
    force.loadCheckpoint(simulation.context(), stream);
}

TEST_P(Checkpoints, CarryTheAverageToAndFromReference) {
    const Target reference{"Reference", ""};
    ASSERT_EQ(whyAbsent(reference), "");
    Simulation here(GetParam(), usualFrame());
    Simulation there(reference, usualFrame());
    Simulation unbroken(reference, usualFrame());
    for (Simulation* simulation : {&here, &there, &unbroken}) {
        addBothAlgorithms(*simulation, 0, 2);
        simulation->maps[0]->setSmearing(0.05);
    }
    unsigned seed = 0;
    for (const auto& [from, to] : {std::pair{&here, &there}, {&there, &here}, {&here, &here}}) {
        for (int i = 0; i < 3; i++) {
            seed++;
            const Frame frame = randomFrame(triclinicBox(1.5 + (0.01 * seed)), seed);
            from->sample(frame);
            unbroken.sample(frame);
        }
        for (size_t i = 0; i < from->maps.size(); i++) {
            loadCheckpoint(*to->maps[i], *to, saveCheckpoint(*from->maps[i], *from));
        }
        to->samples = from->samples;
    }
    EXPECT_TRUE(here.allMatchOracle());
    for (size_t i = 0; i < here.maps.size(); i++) {
        const PotentialMap resumed = here.maps[i]->getMap(here.context());
        const PotentialMap expected = unbroken.maps[i]->getMap(unbroken.context());
        EXPECT_EQ(resumed.blocks.numBlocks, 4);
        EXPECT_NEAR(resumed.grid.spacing[1], expected.grid.spacing[1], 1e-7);
        EXPECT_LE(relativeL2(resumed.standardError(), expected.standardError()), 1e-3);
    }
}

TEST_P(Checkpoints, RollingBackCountsNoFrameTwice) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 2);
    simulation.setRandomVelocities(30);
    for (const int stepsSinceSample : {0, 1}) {
        stepToSample(simulation, 2);
        simulation.step(stepsSinceSample);
        std::stringstream state;
        simulation.context().createCheckpoint(state);
        const std::array saved{saveCheckpoint(*simulation.maps[0], simulation),
                               saveCheckpoint(*simulation.maps[1], simulation)};
        simulation.step(7);
        simulation.context().loadCheckpoint(state);
        for (size_t i = 0; i < saved.size(); i++) {
            loadCheckpoint(*simulation.maps[i], simulation, saved[i]);
        }
        stepToSample(simulation, 2 - stepsSinceSample);
        EXPECT_TRUE(simulation.allMatchOracle());
    }
}

TEST_P(Checkpoints, KeepTheCentringTargetOrAnEmptyAverage) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMap();
    force.setCentering({0});
    const std::string empty = saveCheckpoint(force, simulation);
    simulation.sample(usualFrame());
    const std::string saved = saveCheckpoint(force, simulation);
    loadCheckpoint(force, simulation, empty);
    EXPECT_EQ(force.getNumSamples(simulation.context()), 0);
    simulation.load(usualFrame(2));
    force.addSample(simulation.context());
    loadCheckpoint(force, simulation, saved);
    simulation.sample(shifted(usualFrame(), Vec3(0.25, 0.5, -0.125)));
    simulation.samples.back().place = [](const Vec3& point) { return point + Vec3(0.25, 0.5, -0.125); };
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Checkpoints, StoredVersion1StillLoads) {
    // The file holds the first five of these frames, with these settings.
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMap();
    force.setGridSize(4, 3, 5);
    force.setSamplesPerBlock(2);
    for (unsigned seed = 1; seed <= 5; seed++) {
        simulation.samples.push_back({usualFrame(seed)});
    }
    loadCheckpoint(force, simulation, std::string(Data::checkpointVersion1));
    simulation.sample(usualFrame(6));
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_EQ(force.getMap(simulation.context()).blocks.numBlocks, 3);
}

TEST_P(Checkpoints, BadOnesAreRefusedWithTheAverageUntouched) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMap();
    Force& other = simulation.addMap();
    other.setCutoffDistance(1);
    force.setGridSize(4, 3, 5);
    other.setGridSize(4, 3, 5);
    simulation.sample(usualFrame());
    const std::string good = saveCheckpoint(force, simulation);
    simulation.sample(usualFrame(2));
    const auto loading = [&](const std::string& bytes) {
        return [&force, &simulation, bytes] { loadCheckpoint(force, simulation, bytes); };
    };
    for (size_t i = 0; i < good.size(); i++) {
        std::string corrupted = good;
        corrupted[i] = static_cast<char>(corrupted[i] ^ 0x40);
        EXPECT_TRUE(refuses(loading(corrupted), "checkpoint")) << "byte " << i << " changed";
        EXPECT_TRUE(refuses(loading(good.substr(0, i)), "checkpoint")) << "cut at byte " << i;
    }
    EXPECT_TRUE(refuses(loading(saveCheckpoint(other, simulation)), "setCutoffDistance"));
    simulation.step(1);
    EXPECT_TRUE(refuses(loading(good), "step"));
    EXPECT_TRUE(simulation.allMatchOracle());
}

}  // namespace
}  // namespace Testing
