// The running average: when it samples, how long it lives, its blocks, its checkpoints, and what it refuses.

#include <cmath>
#include <limits>
#include <sstream>

#include "Harness.h"
#include "StoredCheckpoint.h"

namespace Testing {
namespace {

constexpr double NaN = std::numeric_limits<double>::quiet_NaN();
constexpr double Infinity = std::numeric_limits<double>::infinity();

Frame usualFrame(unsigned seed = 1) {
    return randomFrame(triclinicBox(1.5), seed);
}

/** A Direct map and a Mesh map, whose sums are kept in different ways. */
void addBothAlgorithms(Simulation& simulation, int interval, int samplesPerBlock = 0) {
    simulation.addMap();
    simulation.addMesh(Force::FullRange, 0.05);
    for (Force* force : simulation.maps) {
        force->setGridSpacing(0.2);
        force->setSampleInterval(interval);
        force->setSamplesPerBlock(samplesPerBlock);
    }
}

/** Steps, and records the frame reached as one that the maps should hold. */
void stepToSample(Simulation& simulation, int steps) {
    simulation.step(steps);
    simulation.samples.push_back({simulation.current()});
}

SUITE_ON_EVERY_PLATFORM(Sampling);

TEST_P(Sampling, TakesTheFramesThatAReporterSees) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 3);
    simulation.setRandomVelocities(30);
    Random random(1);
    for (int step = 1; step <= 18; step++) {
        simulation.step(1);
        if (step % 3 == 0) {
            simulation.samples.push_back({simulation.current()});
        }
        simulation.context().getState(OpenMM::State::Energy | OpenMM::State::Forces);
        while (random.uniform(0, 1) < 0.4) {
            EXPECT_EQ(simulation.maps[0]->getNumSamples(simulation.context()), step / 3);
        }
    }
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_TRUE(simulation.allMatchOracle()) << "read again";
    simulation.step(301);
    EXPECT_EQ(simulation.maps[1]->getNumSamples(simulation.context()), 106);
}

TEST_P(Sampling, ResetDiscardsAndAddSampleSatisfiesThePendingSample) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 2);
    simulation.setRandomVelocities(30);
    simulation.step(4);
    const PotentialMap early = simulation.maps[0]->getMap(simulation.context());
    simulation.step(2);
    simulation.reset();
    EXPECT_EQ(simulation.maps[0]->getNumSamples(simulation.context()), 0);
    stepToSample(simulation, 2);
    for (Force* force : simulation.maps) {
        force->addSample(simulation.context());
    }
    stepToSample(simulation, 2);
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_EQ(early.numSamples, 2);
}

TEST_P(Sampling, AJumpInTheStepCountTakesNoSample) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 5);
    simulation.setRandomVelocities(30);
    stepToSample(simulation, 5);
    simulation.step(2);
    for (const long long count : {0LL, 5'000'000'000LL}) {
        simulation.context().setStepCount(count);
        stepToSample(simulation, 5);
        simulation.step(1);
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Sampling, AddsNoEnergyAndNoForce) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 1);
    simulation.step(2);
    const OpenMM::State state = simulation.context().getState(OpenMM::State::Energy | OpenMM::State::Forces);
    EXPECT_EQ(state.getPotentialEnergy(), 0);
    EXPECT_EQ(state.getForces(), std::vector<Vec3>(UsualCount));
}

TEST_P(Sampling, NonFinitePositionsAreSkippedWholeAndCounted) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 1, 2);
    simulation.addMap().setBoundary(Force::Open);
    simulation.maps.back()->setSampleInterval(1);
    const auto takePending = [&] {
        for (const Force* force : simulation.maps) {
            force->getNumSamples(simulation.context());
        }
    };
    // The first bad sample comes before there is a grid. The bad samples' box must not reach the mean spacing.
    unsigned seed = 1;
    for (const double bad : {NaN, Infinity, -Infinity}) {
        Frame spoiled = randomFrame(triclinicBox(1.9), 9);
        spoiled.positions[UsualCount - seed][seed - 1] = bad;
        simulation.step(1);
        simulation.load(spoiled);  // for the pending sample to find: the CPU platform will not step from NaN
        takePending();
        simulation.load(usualFrame(++seed));
        stepToSample(simulation, 1);
        takePending();
    }
    EXPECT_TRUE(simulation.allMatchOracle());
    for (const Force* force : simulation.maps) {
        const PotentialMap map = force->getMap(simulation.context());
        EXPECT_EQ(map.numSkipped, 3);
        EXPECT_TRUE(warnsOf(map, "finite"));
        if (map.isCell) {
            EXPECT_NEAR(map.grid.spacing[0] * map.grid.size[0], triclinicBox(1.5)[0][0], 1e-6);
        }
    }
}

TEST_P(Sampling, HugeFinitePositionsLeaveTheAverageReadable) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 0);
    simulation.addMap().setBoundary(Force::Open);
    simulation.addMesh(Force::FullRange).setBoundary(Force::Open);
    simulation.sample(usualFrame());
    for (const double distance : {1e10, 1e19, 1e37}) {
        Frame frame = usualFrame();
        frame.positions[0] = Vec3(distance, -distance, 0.3 * distance);
        simulation.sample(frame);
    }
    // Rounding decides where in the cell the one charge lands, so the periodic maps are only near the others' map.
    for (const Force* force : simulation.maps) {
        const double error = errorAgainstOracle(force->getMap(simulation.context()), *force, {simulation.samples[0]});
        EXPECT_LT(error, 1);
    }
    EXPECT_TRUE(simulation.matchesOracle(*simulation.maps[2]));
    EXPECT_TRUE(simulation.matchesOracle(*simulation.maps[3]));
}

SUITE_ON_EVERY_PLATFORM(Lifetime);

TEST_P(Lifetime, AverageSurvivesReinitializeWithItsState) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 2, 2);
    simulation.setRandomVelocities(30);
    stepToSample(simulation, 2);
    stepToSample(simulation, 2);
    simulation.context().reinitialize(true);  // with a sample pending
    stepToSample(simulation, 2);
    simulation.step(1);
    simulation.context().reinitialize(true);
    simulation.context().reinitialize(true);  // with no use in between
    stepToSample(simulation, 1);
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_EQ(simulation.maps[1]->getMap(simulation.context()).blocks.numBlocks, 2);
}

TEST_P(Lifetime, AverageStartsAfreshWithOtherSettingsOrWithoutItsState) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMap();
    force.setSampleInterval(2);
    simulation.step(5);
    force.setCutoffDistance(0.9);
    simulation.context().reinitialize(true);
    stepToSample(simulation, 1);
    EXPECT_TRUE(simulation.allMatchOracle());
    simulation.context().reinitialize(false);
    simulation.load(usualFrame());
    EXPECT_EQ(force.getNumSamples(simulation.context()), 0);
}

TEST_P(Lifetime, ReplicasMadeInALoopShareNothing) {
    Simulation simulation(GetParam(), usualFrame());
    simulation.addMap().setSampleInterval(2);
    for (unsigned replica = 1; replica <= 3; replica++) {
        simulation.load(usualFrame(replica));
        stepToSample(simulation, 2);
        EXPECT_TRUE(simulation.allMatchOracle()) << "replica " << replica;
        simulation.dropContext();
        simulation.samples.clear();
    }
}

TEST_P(Lifetime, ANewContextNeverInherits) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMap();
    force.setSampleInterval(2);
    OpenMM::VerletIntegrator integrator(0.001);
    OpenMM::State state = simulation.context().getState(OpenMM::State::Positions);
    // All have one address, and each is given the step count and the time of the one before.
    std::optional<OpenMM::Context> context;
    for (int window = 0; window < 3; window++) {
        context.emplace(simulation.system, integrator, simulation.context().getPlatform());
        context->setState(state);
        EXPECT_EQ(force.getNumSamples(*context), 0);
        integrator.step(4);
        state = context->getState(OpenMM::State::Positions);
        context.reset();
    }
}

TEST_P(Lifetime, EachContextKeepsItsAverageWhateverFollowsReinitialize) {
    Simulation simulation(GetParam(), usualFrame());
    Force& force = simulation.addMap();
    const Force& second = simulation.addMap();
    OpenMM::VerletIntegrator integrator(0.001);
    OpenMM::Context other(simulation.system, integrator, simulation.context().getPlatform());
    other.setPositions(usualFrame(2).positions);
    simulation.sample(usualFrame());  // at step 0
    force.addSample(other);
    force.addSample(other);
    simulation.context().reinitialize(true);
    other.reinitialize(true);
    other.setStepCount(77);
    other.setTime(3);
    EXPECT_EQ(force.getNumSamples(other), 2);
    EXPECT_TRUE(simulation.allMatchOracle());

    simulation.context().reinitialize(false);
    simulation.samples.clear();
    simulation.sample(usualFrame(3));
    EXPECT_TRUE(warnsOf(second.getMap(simulation.context()), "not preserved"));
    simulation.context().reinitialize(true);
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_TRUE(warnsOf(force.getMap(simulation.context()), "not preserved"));
}

SUITE_ON_EVERY_PLATFORM(Blocks);

std::vector<double> standardErrors(const std::vector<std::vector<double>>& blockMeans) {
    const auto n = static_cast<double>(blockMeans.size());
    std::vector<double> errors(blockMeans[0].size());
    for (size_t i = 0; i < errors.size(); i++) {
        double mean = 0;
        for (const auto& block : blockMeans) {
            mean += block[i] / n;
        }
        for (const auto& block : blockMeans) {
            errors[i] += (block[i] - mean) * (block[i] - mean);
        }
        errors[i] = std::sqrt(errors[i] / (n * (n - 1)));
    }
    return errors;
}

TEST_P(Blocks, GiveTheStandardErrorsOfPointsAndOfPlanes) {
    Simulation simulation(GetParam(), usualFrame());
    addBothAlgorithms(simulation, 0, 3);
    simulation.maps[0]->setSmearing(0.05);
    // Four blocks, and two samples that count in the mean only. Reads fall inside blocks.
    for (unsigned i = 0; i < 14; i++) {
        simulation.sample(usualFrame(i));
        if (i % 4 == 0) {
            EXPECT_EQ(simulation.maps[1]->getMap(simulation.context()).standardError().empty(), i < 5);
        }
    }
    EXPECT_TRUE(simulation.allMatchOracle());
    for (const Force* force : simulation.maps) {
        const PotentialMap map = force->getMap(simulation.context());
        const bool fullRange = force->getRange() == Force::FullRange;
        const size_t numPlanes = map.grid.size[2];
        std::vector<std::vector<double>> points(4, std::vector<double>(map.values.size()));
        std::vector<std::vector<double>> planes(4, std::vector<double>(numPlanes));
        for (int i = 0; i < 12; i++) {
            const auto exact = exactPotential(simulation.samples[i], {fullRange, 1.2, 0.05}, gridPoints(map.grid));
            for (size_t point = 0; point < exact.size(); point++) {
                points[i / 3][point] += exact[point] / 3;
                planes[i / 3][point % numPlanes] += exact[point] / (3 * map.grid.size[0] * map.grid.size[1]);
            }
        }
        const double bound = fullRange ? 1e-3 : GetParam().directBound();
        EXPECT_EQ(map.blocks.numBlocks, 4);
        EXPECT_LE(relativeL2(map.standardError(), standardErrors(points)), bound);
        EXPECT_LE(relativeL2(map.blocks.standardError(map.blocks.profiles[2]), standardErrors(planes)), bound);
    }
}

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

TEST(Setters, RefuseBadValuesAndKeepTheOldOnes) {
    Force force;
    const Vec3 one(1, 1, 1);
    for (const double bad : {-1.0, NaN, Infinity}) {
        SCOPED_TRACE(bad);
        for (const auto setter : {&Force::setCutoffDistance, &Force::setGridSpacing, &Force::setGridPadding,
                                  &Force::setExclusionRadius, &Force::setSmearing, &Force::setErrorTolerance}) {
            EXPECT_TRUE(refuses([&] { (force.*setter)(bad); }));
        }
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
