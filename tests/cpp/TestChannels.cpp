// Groups, densities, plane averages and screening.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sstream>

#include "Harness.h"

namespace Testing {
namespace {

constexpr int Everything = Force::Potential | Force::ChargeDensity | Force::NumberDensity;

Frame usualFrame(unsigned seed = 1) {
    Frame frame = randomFrame(triclinicBox(1.5), seed);
    frame.charges[5] = 0;  // It still counts in a number density.
    return frame;
}

/** Two groups that leave some sources over, and one that overlaps both. */
void addGroups(Force& force, int quantities) {
    force.addGroup("first", indexRange(0, 20), quantities);
    force.addGroup("second", indexRange(20, 17), quantities);
    force.addGroup("across", {30, 3, 47}, quantities);
    force.setGridSpacing(0.16);
}

void sampleInChangingBoxes(Simulation& simulation, const BoxVectors& box) {
    for (const double stretch : {1.0, 1.0, 1.01, 0.995}) {
        Frame frame = usualFrame();
        frame.box = stretched(box, Vec3(stretch, stretch, 2 - stretch));
        frame.positions = randomFrame(*frame.box, simulation.samples.size() + 1).positions;
        simulation.sample(frame);
    }
}

SUITE_ON_EVERY_PLATFORM(Channels);

TEST_P(Channels, GroupsInChangingTriclinicBoxes) {
    Simulation simulation(GetParam(), usualFrame());
    addGroups(simulation.addMap(), Force::Potential);
    addGroups(simulation.addMesh(Force::FullRange), Force::Potential);
    addGroups(simulation.addMesh(Force::FullRange, 0.1), Everything);
    addGroups(simulation.addMesh(Force::ShortRange, 0.03), Everything);  // so narrow that a density needs no mesh
    sampleInChangingBoxes(simulation, triclinicBox(1.5));
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Channels, GroupsInOpenSpaceNeedNotBeSources) {
    Frame frame = opened(usualFrame());
    Simulation simulation(GetParam(), frame);
    addGroups(simulation.addMesh(Force::FullRange, 0.1), Everything);
    addGroups(simulation.addMap(), Force::Potential);
    simulation.maps[1]->setExclusionRadius(0.15);  // Each map is 0 near its own sources alone.
    addGroups(simulation.addMesh(Force::FullRange, 0.1), Force::Potential);
    simulation.maps[2]->setSourceParticles(indexRange(15, 25));
    simulation.sample(frame);
    frame.positions[2] = Vec3(30, 1, 2);  // strays of two layers
    frame.positions[25] = Vec3(-1, -9, 2);
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Channels, GroupsTurnWithTheFit) {
    const Frame frame = usualFrame();
    Simulation simulation(GetParam(), frame);
    Force& force = simulation.addMesh(Force::FullRange, 0.1);
    addGroups(force, Everything);
    Frame solute = frame;
    solute.positions[1] = frame.positions[0] + Vec3(0.2, 0, 0.1);
    solute.positions[2] = frame.positions[0] + Vec3(0, 0.25, 0);
    force.setAlignment({0, 1, 2}, solute.positions);
    force.setGridPadding(0.6);
    simulation.sample(solute);
    const auto quarterTurn = [](const Vec3& p) { return Vec3(-p[1], p[0], p[2] + 0.3); };
    std::transform(solute.positions.begin(), solute.positions.end(), solute.positions.begin(), quarterTurn);
    simulation.sample(solute);
    simulation.samples.back().place = quarterTurn;
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Channels, GroupsInChangingBoxesMayShareAPassForTwoKindsOfDensity) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMesh(Force::FullRange, 0.1);
    force.setGrid(Vec3(-0.2, 0.1, 0), Vec3(0.1, 0.1, 0.1), 19, 8, 11);
    force.addGroup("counted", indexRange(2, 9), Force::NumberDensity);
    force.addGroup("charged", indexRange(30, 7), Force::ChargeDensity);
    sampleInChangingBoxes(simulation, triclinicBox(1.5));
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Channels, APartitionAddsUpAndANumberDensityCounts) {
    Simulation simulation(GetParam(), usualFrame());
    Force& whole = simulation.addMesh(Force::FullRange, 0.1);
    Force& parts = simulation.addMesh(Force::FullRange, 0.1);
    for (int part = 0; part < 4; part++)
        parts.addGroup(std::to_string(part), indexRange(12 * part, 12), Force::Potential | Force::NumberDensity);
    for (int i = 0; i < 40; i++)  // past two drains of a device's partial sums
        simulation.sample(usualFrame(i));
    const PotentialMap map = parts.getMap(simulation.context());
    std::vector<double> sum(map.values.size());
    for (const char* name : {"0", "1", "2", "3"}) {
        const std::vector<double>& potential = map.group(name).values;
        std::transform(sum.begin(), sum.end(), potential.begin(), sum.begin(), std::plus());
        const std::vector<double>& density = map.group(name, Force::NumberDensity).values;
        const auto [x, y, z] = map.grid.spacing;
        EXPECT_NEAR(std::accumulate(density.begin(), density.end(), 0.0) * x * y * z, 12, 12e-4);
    }
    EXPECT_LE(relativeL2(sum, map.values), 1e-12);
    EXPECT_LE(relativeL2(map.values, whole.getMap(simulation.context()).values), 1e-3);
    EXPECT_TRUE(refuses([&] { map.group("0", Force::ChargeDensity); }, "quantity"));
}

TEST_P(Channels, PlaneAverages) {
    for (const int axis : {2, 0}) {
        Simulation simulation(GetParam(), usualFrame());
        simulation.addMap().setCutoffDistance(0.9);
        simulation.addMesh(Force::ShortRange, 0.02);
        simulation.addMesh(Force::ShortRange, 0.2);
        simulation.addMesh(Force::FullRange).setErrorTolerance(GetParam().tightestTolerance());
        simulation.addMesh(Force::FullRange, 0.002);
        simulation.addMesh(Force::FullRange, 0.1).setErrorTolerance(GetParam().tightestTolerance());
        simulation.addMesh(Force::FullRange).setScreening(4, 0.3);
        simulation.addMesh(Force::FullRange, 0.1).setScreening(1, 2);
        simulation.addMesh(Force::FullRange).setGrid(Vec3(-1, -1, -1), Vec3(0.17, 0.17, 0.17), 25, 4, 30);
        for (Force* force : simulation.maps) {
            addGroups(*force, force->getSmearing() > 0.01 ? Everything : Force::Potential);
            force->setPlaneAverage(axis);
            force->setGridSpacing(0.07);
        }
        sampleInChangingBoxes(simulation, axis == 2 ? triclinicBox(1.5) : rectangularBox(2, 1.5, 1.7));
        EXPECT_TRUE(simulation.allMatchOracle()) << "axis " << axis;
        const PotMap::Grid grid = simulation.maps[0]->getMap(simulation.context()).grid;
        EXPECT_EQ(grid.numPoints(), grid.size[axis]);
    }
}

TEST_P(Channels, PlaneAveragesInARunThatIsResetBetweenTwoBoxes) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMesh(Force::FullRange, 0.1);
    addGroups(force, Everything);
    force.setPlaneAverage(2);
    force.setSampleInterval(1);
    for (unsigned i = 0; i < 12; i++) {
        if (i == 5) {
            simulation.reset();
        }
        simulation.load(inBox(usualFrame(i + 1), triclinicBox(i % 3 == 0 ? 1.5 : 1.52)));
        simulation.step(1);
        simulation.samples.push_back({simulation.current()});
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Channels, SheetsOfChargeOnTheGridsPlanes) {
    const Frame frame{{Vec3(0.3, 0.2, 0), Vec3(0.9, 0.1, 0.25)}, {1, -1}, rectangularBox(1, 1, 0.5)};
    Simulation simulation(GetParam(), frame);
    Force& force = simulation.addMesh(Force::FullRange);
    force.setPlaneAverage(2);
    force.setGridSpacing(0.05);
    force.setErrorTolerance(GetParam().tightestTolerance());
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Channels, Screening) {
    for (const bool periodic : {true, false}) {
        Frame frame = usualFrame();
        frame.charges[0] += 3;  // With salt a net charge needs no background.
        frame = periodic ? frame : opened(frame);
        Simulation simulation(GetParam(), frame);
        simulation.addMap().setScreening(78.5);
        simulation.addMesh(Force::FullRange).setScreening(78.5, 0.25);
        simulation.addMesh(Force::FullRange, 0.1).setScreening(2, periodic ? 0.3 : 3);
        simulation.addMesh(Force::FullRange, 0.1).setScreening(1, 0.05);
        simulation.maps[2]->addGroup("some", indexRange(0, 9), Everything);
        for (Force* force : simulation.maps)
            force->setGridSpacing(0.25);
        simulation.sample(frame);
        frame.positions[7] = Vec3(7, 0, 1);
        simulation.sample(periodic ? inBox(frame, triclinicBox(1.52)) : frame);
        EXPECT_TRUE(simulation.allMatchOracle()) << (periodic ? "periodic" : "open");
        EXPECT_FALSE(warnsOf(simulation.maps[1]->getMap(simulation.context()), "background"));
    }
}

TEST_P(Channels, AScreenedChargeGivesNothingAtItself) {
    const Frame frame{{Vec3(0, 0, 0)}, {1}, std::nullopt};
    Simulation simulation(GetParam(), frame);
    Force& force = simulation.addMesh(Force::FullRange);
    force.setScreening(1, 0.4);
    force.setGrid(Vec3(0, 0, 0), Vec3(0.1, 0.1, 0.1), 6, 5, 4);
    simulation.sample(frame);
    const PotentialMap map = force.getMap(simulation.context());
    EXPECT_NEAR(map.value(0, 0, 0), 0, 0.02 * Coulomb);  // The mesh alone would leave -2.5 Coulomb.
    EXPECT_NEAR(map.value(4, 0, 0), Coulomb * std::exp(-1) / 0.4, 2e-3 * Coulomb);
}

TEST_P(Channels, SurviveACheckpointAndReinitialize) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMesh(Force::FullRange, 0.1);
    addGroups(force, Everything);
    force.setSamplesPerBlock(2);
    sampleInChangingBoxes(simulation, triclinicBox(1.5));
    simulation.sample(usualFrame(7));
    std::stringstream checkpoint;
    force.createCheckpoint(simulation.context(), checkpoint);
    force.resetMap(simulation.context());
    force.loadCheckpoint(simulation.context(), checkpoint);
    simulation.context().reinitialize(true);
    simulation.sample(usualFrame(8));
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_EQ(force.getMap(simulation.context()).group("second", Force::ChargeDensity).blocks.numBlocks, 3);
}

TEST(ChannelSetters, RefuseBadValuesAndKeepTheOldOnes) {
    Force force;
    EXPECT_EQ(force.addGroup("water", {0}), 0);
    EXPECT_TRUE(refuses([&] { force.addGroup("water", {1}); }, "already"));
    EXPECT_TRUE(refuses([&] { force.addGroup(" ", {1}); }, "empty"));
    EXPECT_TRUE(refuses([&] { force.addGroup("ions", {}); }, "empty"));
    EXPECT_TRUE(refuses([&] { force.addGroup("ions", {2, -3}); }, "-3"));
    EXPECT_TRUE(refuses([&] { force.addGroup("ions", {2, 2}); }, "ions"));
    EXPECT_TRUE(refuses([&] { force.addGroup("ions", {2}, 16); }, "quantities"));
    EXPECT_TRUE(refuses([&] { force.getGroupParameters(1); }, "range"));
    EXPECT_TRUE(refuses([&] { force.setPlaneAverage(3); }, "axis"));
    EXPECT_TRUE(refuses([&] { force.setScreening(0); }, "dielectric"));
    EXPECT_TRUE(refuses([&] { force.setScreening(80, -1); }, "Debye"));
    EXPECT_TRUE(refuses([&] { force.setMaxBlocks(7); }, "even"));
    EXPECT_EQ(force.getNumGroups(), 1);
    EXPECT_EQ(force.getDielectric(), 1);
}

TEST_P(Channels, BadCombinationsAreRefusedAtTheFirstSample) {
    const Frame frame = usualFrame();
    Simulation simulation(GetParam(), frame);
    simulation.addMap().addGroup("far", {0, 48});
    simulation.addMap().addGroup("sharp", {0}, Force::NumberDensity);
    simulation.addMap().setScreening(80, 1);
    simulation.addMesh(Force::FullRange, 1).setScreening(80, 0.02);
    for (int i = 0; i < 4; i++)
        simulation.addMap().setPlaneAverage(2);
    simulation.maps[4]->setPlaneAverage(0);
    simulation.maps[5]->setBoundary(Force::Open);
    simulation.maps[6]->setAlignment({0, 1, 2}, frame.positions);
    simulation.maps[7]->setExclusionRadius(0.1);
    const std::vector<std::string> words{"far",   "setSmearing", "FullRange",    "Debye",
                                         "leans", "periodic",    "setCentering", "setExclusionRadius"};
    simulation.checksBackends = false;
    for (std::size_t i = 0; i < words.size(); i++)
        EXPECT_TRUE(refuses([&] { simulation.maps[i]->addSample(simulation.context()); }, words[i])) << "map " << i;
}

}  // namespace
}  // namespace Testing
