// Bad settings and misuse of the map are refused, and nothing is lost.

#include "AverageSupport.h"

namespace Testing {
namespace {

TEST(Setters, RefuseBadValuesAndKeepTheOldOnes) {
    Force force;
    const Vec3 one(1, 1, 1);
    for (const double bad : {-1.0, NaN, Infinity}) {
        SCOPED_TRACE(bad);
        for (const auto setter : {&Force::setCutoffDistance, &Force::setGridSpacing, &Force::setGridPadding,
                                  &Force::setExclusionRadius, &Force::setSmearing}) {
            EXPECT_TRUE(refuses([&] { (force.*setter)(bad); }));
        }
        EXPECT_TRUE(refuses([&] { force.setErrorTolerance(bad); }, "tolerance"));
        EXPECT_TRUE(refuses([&] { force.setGrid(one, Vec3(1, bad, 1), 2, 2, 2); }, "spacing"));
    }
    const std::vector<Vec3> triangle{Vec3(0, 0, 0), Vec3(1, 0, 0), Vec3(0, 1, 0)};
    const std::vector<std::pair<std::function<void()>, std::string>> cases{
        {[&] { force.setCutoffDistance(0); }, "cutoff"},
        {[&] { force.setGridSpacing(0); }, "spacing"},
        {[&] { force.setErrorTolerance(0); }, "tolerance"},
        {[&] { force.setGridCenter(Vec3(0, NaN, 0)); }, "finite"},
        {[&] { force.setGrid(Vec3(Infinity, 0, 0), one, 2, 2, 2); }, "finite"},
        {[&] { force.setGrid(one, one, 2, 0, 2); }, "grid"},
        {[&] { force.setGrid(one, one, 1 << 22, 1 << 21, 1 << 21); }, "points"},
        {[&] { force.setGridSize(2, 2, -1); }, "grid"},
        {[&] { force.setGridSize(2000, 2000, 2000); }, "points"},
        {[&] { force.setSampleInterval(-1); }, "interval"},
        {[&] { force.setSamplesPerBlock(-1); }, "block"},
        {[&] { force.setCharges({1, NaN}); }, "finite"},
        {[&] { force.setSourceParticles({0, -1}); }, "-1"},
        {[&] { force.setSourceParticles({4, 2, 4}); }, "4"},
        {[&] { force.setCentering({0}, "xw"); }, "xw"},
        {[&] { force.setCenteringTarget(Vec3(NaN, 0, 0)); }, "finite"},
        {[&] { force.setAlignment({0, 1}, triangle); }, "three"},
        {[&] { force.setAlignment({0, 1, 3}, triangle); }, "3"},
        {[&] { force.setAlignment({0, 1, 2}, {one, one * 2.3, one * -0.7}); }, "line"},
        {[&] { force.setAlignment({0, 1, 2}, {one, Vec3(0, 1, 0), Vec3(NaN, 0, 0)}); }, "finite"}};
    for (size_t i = 0; i < cases.size(); i++) {
        EXPECT_TRUE(refuses(cases[i].first, cases[i].second)) << "case " << i;
    }
    EXPECT_EQ(force.getCutoffDistance(), 1.2);
    EXPECT_EQ(force.getGridSpacing(), 0.05);
    EXPECT_EQ(force.getGridPadding(), 0.5);
    EXPECT_EQ(force.getErrorTolerance(), 1e-3);
    EXPECT_EQ(force.getSampleInterval(), 100);
    EXPECT_FALSE(force.getGrid() || force.getGridSize() || force.getGridCenter() || force.getCenteringTarget());
    EXPECT_TRUE(force.getCharges().empty() && force.getSourceParticles().empty());
    EXPECT_TRUE(force.getAlignmentParticles().empty() && force.getCenteringParticles().empty());
}

SUITE_ON_EVERY_PLATFORM(BadInput);

TEST_P(BadInput, CombinationsAreRefusedAtTheFirstSample) {
    const Frame frame = usualFrame();
    Simulation simulation(GetParam(), frame);
    std::vector<std::string> words;
    const auto refusedWith = [&](const char* expected) -> Force& {
        words.emplace_back(expected);
        return simulation.addMap();
    };
    const auto meshRefusedWith = [&](const char* expected) -> Force& {
        Force& force = refusedWith(expected);
        force.setRange(Force::FullRange);
        return force;
    };
    refusedWith("48").setCharges({1, -1});
    refusedWith("48").setSourceParticles({0, 48});
    refusedWith("48").setCentering({0, 48});
    refusedWith("48").setAlignment({0, 1, 2}, {frame.positions.begin(), frame.positions.end() - 1});
    refusedWith("points").setGridSpacing(1e-4);
    refusedWith("points").setGridSpacing(1e-6);
    refusedWith("cutoff").setCutoffDistance(1e6);
    meshRefusedWith("Direct").setExclusionRadius(0.1);
    meshRefusedWith("Mesh").setAlgorithm(Force::Direct);
    meshRefusedWith("tolerance").setErrorTolerance(0.5 * GetParam().tightestTolerance());
    Force& vast = meshRefusedWith("mesh");
    vast.setBoundary(Force::Open);
    vast.setGrid(Vec3(0, 0, 0), Vec3(100, 100, 100), 100, 100, 100);
    vast.setSmearing(0.1);
    simulation.usesSystemCharges = true;
    refusedWith("setCharges");
    for (size_t i = 0; i < words.size(); i++) {
        for (int attempt = 0; attempt < 2; attempt++) {
            EXPECT_TRUE(refuses([&] { simulation.maps[i]->addSample(simulation.context()); }, words[i])) << "map " << i;
        }
    }
}

TEST_P(BadInput, MisuseLeavesTheAverageUntouched) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 0);
    Force& force = *simulation.maps[0];
    EXPECT_TRUE(refuses([&] { force.getMap(simulation.context()); }, "addSample"));
    simulation.sample(usualFrame());

    Force stranger(force);
    EXPECT_TRUE(refuses([&] { stranger.addSample(simulation.context()); }, "Context"));
    EXPECT_TRUE(refuses([&] { stranger.getMap(simulation.context()); }, "Context"));
    force.setCharges({1, 2, 3});
    EXPECT_TRUE(refuses([&] { force.updateParametersInContext(simulation.context()); }, "48"));
    Frame spoiled = usualFrame();
    spoiled.positions.back()[1] = NaN;
    simulation.load(spoiled);
    for (Force* map : simulation.maps) {
        EXPECT_TRUE(refuses([&] { map->addSample(simulation.context()); }, "finite"));
    }
    simulation.sample(usualFrame(2));
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(BadInput, BadSettingsAtReinitializeKeepThePositions) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMap();
    const Frame before = simulation.current();
    force.setCharges({1, -1});
    force.setSampleInterval(10);
    simulation.context().reinitialize(true);
    EXPECT_TRUE(refuses([&] { simulation.step(1); }, "charges"));
    EXPECT_EQ(simulation.current().positions, before.positions);
}

}  // namespace
}  // namespace Testing
