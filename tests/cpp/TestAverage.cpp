// Which frames a map averages, how long the average lives, and its blocks.

#include <cmath>

#include "AverageSupport.h"

namespace Testing {
namespace {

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
    // The first bad sample comes before there is a grid. The bad samples' box must not reach the mean spacing.
    unsigned seed = 1;
    for (const double bad : {NaN, Infinity, -Infinity}) {
        simulation.load(randomFrame(triclinicBox(1.9), 9));
        std::vector<Vec3> velocities(UsualCount);
        velocities[UsualCount - seed][seed - 1] = bad;
        simulation.context().setVelocities(velocities);
        simulation.step(1);
        simulation.context().setVelocities(std::vector<Vec3>(UsualCount));
        simulation.load(usualFrame(++seed));
        stepToSample(simulation, 1);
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

}  // namespace
}  // namespace Testing
