// Weighted samples, automatic blocks, and what a map knows of its samples.

#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "Harness.h"

namespace Testing {
namespace {

Frame frameNumber(unsigned seed) {
    return randomFrame(triclinicBox(1.5 + 0.004 * (seed % 3)), seed);
}

void addBothAlgorithms(Simulation& simulation, int samplesPerBlock) {
    simulation.addMap().setSmearing(0.05);
    simulation.addMesh(Force::FullRange, 0.05);
    for (Force* force : simulation.maps) {
        force->setGridSpacing(0.3);
        force->setSamplesPerBlock(samplesPerBlock);
    }
}

void reload(Simulation& simulation) {
    for (Force* force : simulation.maps) {
        std::stringstream checkpoint;
        force->createCheckpoint(simulation.context(), checkpoint);
        force->resetMap(simulation.context());
        force->loadCheckpoint(simulation.context(), checkpoint);
    }
}

/** The standard error of a weighted mean of blocks of `length` samples, by its textbook formula. */
std::vector<double> exactError(const Force& force, const PotentialMap& map, const std::vector<Sample>& samples,
                               std::size_t length) {
    const std::size_t numBlocks = samples.size() / length;
    const std::vector<Sample> blocked(samples.begin(), samples.begin() + static_cast<long>(numBlocks * length));
    const std::vector<Vec3> points = gridPoints(map.grid);
    const std::vector<double> mean = exactMean(map, force, blocked, points);
    const auto weightOf = [](const std::vector<Sample>& some) {
        double sum = 0;
        for (const Sample& sample : some)
            sum += sample.weight;
        return sum;
    };
    std::vector<double> errors(points.size());
    for (auto first = blocked.begin(); first != blocked.end(); first += static_cast<long>(length)) {
        const std::vector<Sample> block(first, first + static_cast<long>(length));
        const std::vector<double> own = exactMean(map, force, block, points);
        for (std::size_t i = 0; i < points.size(); i++)
            errors[i] += std::pow(weightOf(block) / weightOf(blocked) * (own[i] - mean[i]), 2);
    }
    for (double& error : errors)
        error = std::sqrt(error * static_cast<double>(numBlocks) / static_cast<double>(numBlocks - 1));
    return errors;
}

/** The error for automatic blocks of `length` samples and a short last one, as docs/errors.md defines it. */
std::vector<double> jackknifeError(const Force& force, const PotentialMap& map, const std::vector<Sample>& samples,
                                   std::size_t length) {
    const std::vector<Vec3> points = gridPoints(map.grid);
    const std::vector<double> mean = exactMean(map, force, samples, points);
    std::vector<double> squares(points.size());
    std::vector<double> products(points.size());
    std::vector<double> previous(points.size());
    double count = 0;
    for (std::size_t first = 0; first < samples.size(); first += length) {
        std::vector<Sample> others;
        for (std::size_t i = 0; i < samples.size(); i++)
            if (i < first || i >= first + length)
                others.push_back(samples[i]);
        const std::vector<double> without = exactMean(map, force, others, points);
        for (std::size_t i = 0; i < points.size(); i++) {
            const double change = without[i] - mean[i];
            squares[i] += change * change;
            products[i] += change * std::exchange(previous[i], change);
        }
        count++;
    }
    for (std::size_t i = 0; i < points.size(); i++) {
        const double correlation = count < 5 ? 0 : (count * products[i] / squares[i] + 1) / (count - 1);
        squares[i] = std::sqrt(squares[i] * (count - 1) / count * (1 + 1.5 * std::clamp(correlation, 0.0, 1.0)));
    }
    return squares;
}

SUITE_ON_EVERY_PLATFORM(Weights);

TEST_P(Weights, TheErrorOfAutomaticBlocksAllowsForTheirCorrelation) {
    Simulation simulation(GetParam(), frameNumber(0));
    Force& force = simulation.addMap();
    force.setSmearing(0.05);
    force.setGridSpacing(0.6);
    force.setSamplesPerBlock(Force::AutomaticBlocks);
    force.setMaxBlocks(12);
    for (unsigned i = 0; i < 19; i++)
        simulation.sample(frameNumber(i / 6), 1 + i % 2);
    const PotentialMap map = force.getMap(simulation.context());
    EXPECT_LE(relativeL2(map.standardError(), jackknifeError(force, map, simulation.samples, 2)), 1e-3);
    EXPECT_GE(relativeL2(map.standardError(), exactError(force, map, simulation.samples, 2)), 0.25);
}

TEST_P(Weights, OfAnySizeGiveTheWeightedMean) {
    for (const std::vector<double>& weights : std::vector<std::vector<double>>{
             {0.5, 2, 0, 1}, {1e-200, 3e-200, 1e-230, 2e-200}, {0, 1e-30, 1, 1e250, 3e250, 1}, {3e5, 1, 2e6, 4e6}}) {
        Simulation simulation(GetParam(), frameNumber(0));
        addBothAlgorithms(simulation, 0);
        const double largest = *std::max_element(weights.begin(), weights.end());
        double sum = 0;
        double squares = 0;
        for (const double weight : weights) {
            simulation.sample(frameNumber(simulation.samples.size()), weight);
            sum += weight / largest;
            squares += std::pow(weight / largest, 2);
        }
        EXPECT_TRUE(simulation.allMatchOracle()) << "first weight " << weights[0];
        const PotentialMap map = simulation.maps[1]->getMap(simulation.context());
        EXPECT_NEAR(map.weight.sum / largest, sum, 1e-12);
        EXPECT_NEAR(map.weight.effectiveSamples, sum * sum / squares, 1e-12);
    }
}

TEST_P(Weights, BadOnesAndSkippedSamplesAddNothing) {
    Simulation simulation(GetParam(), frameNumber(0));
    addBothAlgorithms(simulation, 0);
    simulation.sample(frameNumber(0), 0);
    EXPECT_TRUE(refuses([&] { simulation.maps[0]->getMap(simulation.context()); }, "weight of 0"));
    EXPECT_EQ(simulation.maps[0]->getTotalWeight(simulation.context()), 0);
    simulation.sample(frameNumber(1), 2);
    EXPECT_DOUBLE_EQ(simulation.maps[0]->getTotalWeight(simulation.context()), 2);
    for (const double bad : {-1.0, 1.0 * NAN, 1.0 * INFINITY})
        EXPECT_TRUE(refuses([&] { simulation.maps[1]->addSample(simulation.context(), bad); }, "weight"));
    Frame spoiled = frameNumber(1);
    spoiled.positions[3][0] = NAN;
    simulation.load(spoiled);
    for (const double weight : {5.0, 1e200})
        EXPECT_TRUE(refuses([&] { simulation.maps[1]->addSample(simulation.context(), weight); }, "finite"));
    simulation.sample(frameNumber(2), 1);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Weights, EnterTheErrorsOfFixedBlocks) {
    Simulation simulation(GetParam(), frameNumber(0));
    addBothAlgorithms(simulation, 2);
    for (const double weight : {1.0, 1.0, 1.0, 1.0, 3.0, 0.0, 0.25, 0.5, 9.0, 1.0, 2.0}) {
        simulation.sample(frameNumber(simulation.samples.size()), weight);
        if (weight == 0.25)
            reload(simulation);
    }
    EXPECT_TRUE(simulation.allMatchOracle());
    for (const Force* force : simulation.maps) {
        const PotentialMap map = force->getMap(simulation.context());
        EXPECT_LE(relativeL2(map.standardError(), exactError(*force, map, simulation.samples, 2)), 1e-3);
        EXPECT_TRUE(warnsOf(map, "uneven"));
    }
}

TEST_P(Weights, AutomaticBlocksMergeInPairsAndKeepTheirMeans) {
    Simulation simulation(GetParam(), frameNumber(0));
    addBothAlgorithms(simulation, Force::AutomaticBlocks);
    for (Force* force : simulation.maps) {
        force->setMaxBlocks(4);
        force->addGroup("half", indexRange(0, 24));
    }
    for (const std::size_t numBlocks : {1, 2, 3, 2, 2, 3, 3, 2, 2, 2, 2, 3, 3}) {
        const std::size_t index = simulation.samples.size();
        simulation.sample(frameNumber(index), 1.0 + static_cast<double>(index % 3));
        EXPECT_EQ(simulation.maps[0]->getMap(simulation.context()).blockMeans.getBlocks().size(), numBlocks);
        if (index == 8)
            reload(simulation);
    }
    EXPECT_TRUE(simulation.allMatchOracle());
    for (const Force* force : simulation.maps) {
        const PotentialMap map = force->getMap(simulation.context());
        const PotMap::BlockMeans::Block& second = map.blockMeans.getBlocks()[1];
        const std::vector<Sample> own(simulation.samples.begin() + 4, simulation.samples.begin() + 8);
        EXPECT_EQ(second.numSamples, 4);
        EXPECT_NEAR(second.weight.sum, 2 + 3 + 1 + 2, 1e-12);
        EXPECT_LE(relativeL2({second.means[0].begin(), second.means[0].end()},
                             exactMean(map, *force, own, gridPoints(map.grid))),
                  1e-3);
        EXPECT_LE(relativeL2(map.standardError(), jackknifeError(*force, map, simulation.samples, 4)), 1e-3);
    }
}

TEST_P(Weights, BlocksEndAlikeWhetherOrNotTheRunWaits) {
    const Frame first = frameNumber(0);
    std::vector<PotentialMap> results;
    for (const bool waits : {true, false}) {
        Simulation simulation(GetParam(), first);
        simulation.addNonbonded(std::vector<double>(UsualCount));
        addBothAlgorithms(simulation, 0);
        addBothAlgorithms(simulation, Force::AutomaticBlocks);
        simulation.maps[0]->setSamplesPerBlock(3);
        simulation.maps[1]->setSamplesPerBlock(3);
        simulation.maps[3]->setAlignment({0, 1, 2, 3}, first.positions);
        simulation.maps[3]->setGrid(Vec3(), Vec3(0.2, 0.2, 0.2), 9, 8, 7);
        simulation.maps[3]->addGroup("some", indexRange(5, 20), Force::Potential | Force::NumberDensity);
        simulation.addMolecule(0, 4);
        for (Force* force : simulation.maps)
            force->setSampleInterval(waits ? 0 : 1);
        simulation.setRandomVelocities(2);
        for (int step = 0; step < 70; step++) {
            simulation.step(1);
            for (std::size_t i = 0; waits && i < simulation.maps.size(); i++) {
                simulation.maps[i]->addSample(simulation.context());
                simulation.maps[i]->getMap(simulation.context());
            }
        }
        for (const Force* force : simulation.maps)
            results.push_back(force->getMap(simulation.context()));
    }
    for (std::size_t i = 0; i < results.size() / 2; i++) {
        const PotentialMap& expected = results[i];
        const PotentialMap& map = results[i + (results.size() / 2)];
        EXPECT_EQ(map.numSamples, 70);
        EXPECT_EQ(map.frames, expected.frames) << "map " << i;
        EXPECT_LE(relativeL2(map.values, expected.values), 1e-3) << "map " << i;
        EXPECT_LE(relativeL2(map.standardError(), expected.standardError()), 1e-2) << "map " << i;
    }
}

TEST_P(Weights, ALargeBlockIsEndedAtEveryPoint) {
    // Beside a device, several threads share a grid of this size.
    Simulation simulation(GetParam(), frameNumber(0));
    for (const int samplesPerBlock : {0, 1, static_cast<int>(Force::AutomaticBlocks)}) {
        Force& force = simulation.addMap();
        force.setCutoffDistance(0.3);
        force.setGrid(Vec3(), Vec3(0.02, 0.02, 0.02), 67, 65, 63);
        force.setSamplesPerBlock(samplesPerBlock);
    }
    for (unsigned seed = 0; seed < 3; seed++)
        simulation.sample(frameNumber(seed));
    const PotentialMap plain = simulation.maps[0]->getMap(simulation.context());
    const PotentialMap fixed = simulation.maps[1]->getMap(simulation.context());
    const PotentialMap automatic = simulation.maps[2]->getMap(simulation.context());
    EXPECT_LE(relativeL2(fixed.values, plain.values), 1e-6);
    EXPECT_LE(relativeL2(automatic.values, plain.values), 1e-6);
    EXPECT_LE(relativeL2(automatic.standardError(), fixed.standardError()), 1e-6);
}

TEST_P(Weights, AMapKnowsItsFramesAndCharges) {
    const Target reference{"Reference", ""};
    ASSERT_EQ(whyAbsent(reference), "");
    const auto mapOf = [](const Target& target, const std::vector<unsigned>& seeds, double sign = 1) {
        Frame first = frameNumber(0);
        first.charges[0] *= sign;
        Simulation simulation(target, first);
        addBothAlgorithms(simulation, 0);
        for (const unsigned seed : seeds)
            simulation.sample(frameNumber(seed));
        const PotentialMap map = simulation.maps[1]->getMap(simulation.context());
        EXPECT_EQ(map.frames, simulation.maps[0]->getMap(simulation.context()).frames);
        return map;
    };
    const PotentialMap map = mapOf(GetParam(), {1, 2, 3});
    const auto countCommon = [&](const PotentialMap& other) {
        int count = 0;
        for (std::size_t i = 0; i < map.frames.size(); i++)
            count += map.frames[i] != 0 && map.frames[i] == other.frames[i] ? 1 : 0;
        return count;
    };
    const PotentialMap overlapping = mapOf(reference, {4, 3, 2});
    const PotentialMap other = mapOf(reference, {5, 6}, -1);
    EXPECT_EQ(countCommon(overlapping), 2);
    EXPECT_EQ(countCommon(other), 0);
    EXPECT_EQ(overlapping.chargeSignature, map.chargeSignature);
    EXPECT_NE(other.chargeSignature, map.chargeSignature);
}

}  // namespace
}  // namespace Testing
