// The Poisson-Boltzmann solver on every platform. tests/python/test_poisson.py has the finer exact solutions.

#include <cmath>
#include <sstream>

#include "Harness.h"

namespace Testing {
namespace {

SUITE_ON_EVERY_PLATFORM(Poisson);

constexpr double Coulomb = 138.935457644, ThermalUnit = 0.00831446261815324 * 300;
const Target OnReference{"Reference", ""};

/** A chain that winds about within a nm or so, with charges of both signs. */
Frame molecule(unsigned seed, int count = UsualCount) {
    Frame frame = opened(randomFrame(rectangularBox(1, 1, 1), seed, count));
    Random random(seed);
    for (int i = 1; i < count; i++) {
        frame.positions[i] = 0.95 * frame.positions[i - 1] + random.vector(-0.15, 0.15);
    }
    return frame;
}

std::vector<double> radiiFor(std::size_t count) {
    std::vector<double> radii(count);
    for (std::size_t i = 0; i < count; i++) {
        radii[i] = std::array{0.17, 0.12, 0.0, 0.2}[i % 4];
    }
    return radii;
}

Force& addSolver(Simulation& simulation, bool linear = false) {
    Force& force = simulation.addMap();
    force.setPoissonBoltzmann(radiiFor(simulation.system.getNumParticles()), 0.15, 300, 2, 78.54, 0.14, 0.2, linear);
    force.setGrid(Vec3(-1, -1.1, -0.9), Vec3(0.1, 0.1, 0.1), 22, 25, 23);
    return force;
}

std::vector<double> solveAlone(const Target& target, const Frame& frame, bool linear = false) {
    Simulation simulation(target, frame);
    const Force& force = addSolver(simulation, linear);
    simulation.sample(frame);
    return force.getMap(simulation.context()).values;
}

std::vector<double> weightedMean(const std::vector<std::vector<double>>& maps, const std::vector<double>& weights) {
    std::vector<double> mean(maps[0].size());
    double total = 0;
    for (std::size_t m = 0; m < maps.size(); m++) {
        total += weights[m];
        for (std::size_t i = 0; i < mean.size(); i++) {
            mean[i] += weights[m] / total * (maps[m][i] - mean[i]);
        }
    }
    return mean;
}

/** The relative error against a function of the distance from a point, over the points beyond `least`. */
double radialError(const PotentialMap& map, const Vec3& center, double least,
                   const std::function<double(double)>& exact) {
    std::vector<double> values, expected;
    const std::vector<Vec3> points = gridPoints(map.grid);
    for (std::size_t i = 0; i < points.size(); i++) {
        if (const double r = std::sqrt((points[i] - center).dot(points[i] - center)); r > least) {
            values.push_back(map.values[i]);
            expected.push_back(exact(r));
        }
    }
    return relativeL2(values, expected);
}

TEST_P(Poisson, AnIonHasTheDebyeHuckelPotentialOutToTheEdgeOfAnUnevenGrid) {
    const Vec3 center(0.31, -0.22, 0.13);
    for (const double salt : {0.15, 0.0}) {
        const Frame frame{{center}, {-2}, std::nullopt};
        Simulation simulation(GetParam(), frame);
        Force& force = simulation.addMap();
        force.setPoissonBoltzmann({0.5}, salt, 300, 2, 78.54, 0.14, 0.2, true);
        force.setGrid(Vec3(-0.9, -1.5, -0.1), Vec3(0.08, 0.21, 0.1), 31, 12, 17);
        simulation.sample(frame);
        const double kappa = std::sqrt(8 * M_PI * 0.602214 * salt * Coulomb / ThermalUnit / 78.54);
        const auto exact = [&](double r) {
            return -2 * Coulomb / 78.54 * std::exp(kappa * (0.7 - r)) / (1 + 0.7 * kappa) / r;
        };
        EXPECT_LT(radialError(force.getMap(simulation.context()), center, 0.7, exact), 0.015) << salt;
    }
}

TEST_P(Poisson, AgreesWithReference) {
    ASSERT_EQ(whyAbsent(OnReference), "");  // This loads its library.
    for (const bool linear : {true, false}) {
        EXPECT_LT(relativeL2(solveAlone(GetParam(), molecule(1), linear), solveAlone(OnReference, molecule(1), linear)),
                  2e-4);
    }
    EXPECT_GT(relativeL2(solveAlone(GetParam(), molecule(1), true), solveAlone(GetParam(), molecule(1), false)), 2e-4);
}

TEST_P(Poisson, HundredsOfAtomsInOnePlaceAreOneSphere) {
    const Vec3 center(0.02, 0.03, 0.01);
    Frame frame{std::vector<Vec3>(260, center), std::vector(260, 1.0 / 260), std::nullopt};
    Simulation simulation(GetParam(), frame);
    Force& force = simulation.addMap();
    force.setPoissonBoltzmann(std::vector(260, 0.4), 0);
    force.setGridSpacing(0.09);
    force.setGridPadding(0.5);
    simulation.sample(frame);
    const PotentialMap map = force.getMap(simulation.context());
    EXPECT_LT(radialError(map, center, 0.5, [](double r) { return Coulomb / 78.54 / r; }), 0.015);
    EXPECT_GE(map.grid.extent()[0], 2 * (0.4 + 0.5));
}

TEST_P(Poisson, JoinsAndTurnsAComplexThatTheBoxSplits) {
    Frame whole = molecule(2);
    const std::vector<double> expected = solveAlone(GetParam(), whole);
    whole.box = triclinicBox(3.2);
    Simulation simulation(GetParam(), whole);
    simulation.addMolecule(0, 30);
    simulation.addMolecule(30, 10);  // The last eight have no bonds.
    Force& force = addSolver(simulation);
    force.setAlignment(indexRange(0, 20), whole.positions);
    for (unsigned seed = 1; seed <= 2; seed++) {
        Frame turned = whole;
        for (Vec3& p : turned.positions) {
            p = Vec3(0.6 * p[0] - 0.8 * p[2], p[1], 0.8 * p[0] + 0.6 * p[2]) + seed * Vec3(1.5, -2, 0.7);
        }
        simulation.sample(inRandomImages(turned, seed));
    }
    EXPECT_LT(relativeL2(force.getMap(simulation.context()).values, expected), 1e-3);
}

TEST_P(Poisson, AMoleculeMayLeaveTheGrid) {
    const Frame first = molecule(3), far = shifted(first, Vec3(2.5, 0, -0.4));
    Simulation simulation(GetParam(), first);
    const Force& force = addSolver(simulation);
    simulation.sample(first, 1);
    simulation.sample(far, 3);
    const auto expected = weightedMean({solveAlone(GetParam(), first), solveAlone(GetParam(), far)}, {1, 3});
    EXPECT_LT(relativeL2(force.getMap(simulation.context()).values, expected), 1e-4);
}

TEST_P(Poisson, SharesWeightsBlocksAndCheckpointsWithPlainChannels) {
    Simulation simulation(GetParam(), molecule(4));
    Force& force = addSolver(simulation);
    force.setSmearing(0.1);
    force.setSamplesPerBlock(2);
    force.addGroup("plain", indexRange(0, UsualCount), Force::CoulombPotential);
    force.addGroup("half", indexRange(0, 24));
    Force& plain = simulation.addMesh(Force::FullRange, 0.1);
    Force& half = addSolver(simulation);
    plain.setGrid(Vec3(-1, -1.1, -0.9), Vec3(0.1, 0.1, 0.1), 22, 25, 23);
    half.setSourceParticles(indexRange(0, 24));

    const std::vector<double> weights{1, 1e7, 0, 3e7, 2e7};
    std::vector<std::vector<double>> maps;
    for (unsigned i = 0; i < weights.size(); i++) {
        simulation.sample(molecule(4 + i), weights[i]);
        maps.push_back(solveAlone(GetParam(), molecule(4 + i)));
        if (i == 2) {
            std::stringstream checkpoint;
            force.createCheckpoint(simulation.context(), checkpoint);
            force.addSample(simulation.context(), 5e7);
            force.loadCheckpoint(simulation.context(), checkpoint);
        }
    }
    const PotentialMap map = force.getMap(simulation.context());
    EXPECT_EQ(map.blocks.numBlocks, 2);
    EXPECT_LT(relativeL2(map.values, weightedMean(maps, weights)), 1e-3);
    EXPECT_LT(relativeL2(map.group("plain").values, plain.getMap(simulation.context()).values), 2e-3);
    EXPECT_LT(relativeL2(map.group("half").values, half.getMap(simulation.context()).values), 1e-3);
}

TEST_P(Poisson, ASolveStandsForItsIntervalButNotBeyondABlockOrAJump) {
    for (const bool hasSums : {false, true}) {
        Simulation simulation(GetParam(), molecule(5));
        Force& force = addSolver(simulation);
        force.setSampleInterval(1);
        force.setSolveInterval(4);
        force.setSamplesPerBlock(6);
        if (hasSums) {
            force.addGroup("plain", {0, 1}, Force::CoulombPotential);
        }
        simulation.setRandomVelocities(20);
        std::vector<std::vector<double>> solves;
        for (int step = 1; step <= 11; step++) {
            if (step == 11) {
                simulation.load(molecule(6));
            }
            simulation.step(1);
            if (step == 1 || step == 5 || step == 7 || step == 9 || step == 11) {
                solves.push_back(solveAlone(GetParam(), simulation.current()));
            }
            if (step == 2) {
                force.getMap(simulation.context());
            }
        }
        EXPECT_LT(relativeL2(force.getMap(simulation.context()).values, weightedMean(solves, {4, 2, 2, 2, 1})), 1e-3);
    }
}

TEST_P(Poisson, ASampleThatFailsAddsNothing) {
    Frame frame = molecule(7);
    Simulation simulation(GetParam(), frame);
    Force& force = addSolver(simulation);
    simulation.sample(frame);

    Frame spoiled = frame;
    spoiled.positions[5][1] = NAN;
    EXPECT_TRUE(refuses([&] { simulation.sample(spoiled); }, "finite"));
    spoiled.positions[5][1] = 1e7;
    EXPECT_TRUE(refuses([&] { simulation.sample(spoiled); }, "memory"));
    force.setCharges(std::vector(UsualCount, 1e12));
    force.updateParametersInContext(simulation.context());
    EXPECT_TRUE(refuses([&] { simulation.sample(frame); }, "did not converge"));
    force.setCharges(frame.charges);
    force.updateParametersInContext(simulation.context());
    simulation.sample(frame);

    const PotentialMap map = force.getMap(simulation.context());
    EXPECT_EQ(map.numSamples, 2);
    EXPECT_LT(relativeL2(map.values, solveAlone(GetParam(), frame)), 1e-4);
}

TEST_P(Poisson, SettingsThatDoNotFitAreRefused) {
    const std::vector<std::pair<std::function<void(Force&)>, std::string>> cases{
        {[](Force& force) { force.setPoissonBoltzmann({0.1}); }, "radii"},
        {[](Force& force) { force.setScreening(80); }, "setScreening"},
        {[](Force& force) { force.setExclusionRadius(0.1); }, "exclusion"},
        {[](Force& force) { force.setPlaneAverage(2); }, "planes"},
        {[](Force& force) { force.setErrorTolerance(1e-5); }, "tolerance"},
    };
    for (const auto& [change, words] : cases) {
        Simulation simulation(GetParam(), molecule(1));
        simulation.checksBackends = false;
        change(addSolver(simulation));
        EXPECT_TRUE(refuses([&] { simulation.sample(molecule(1)); }, words));
    }
}

}  // namespace
}  // namespace Testing
