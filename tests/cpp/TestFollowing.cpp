// Centring and alignment on awkward groups, in awkward boxes, stored in any images.

#include <algorithm>
#include <cmath>
#include <sstream>

#include "Harness.h"
#include "potmap/core/Sources.h"

namespace Testing {
namespace {

Force& addCoarseMap(Simulation& simulation) {
    Force& force = simulation.addMap();
    force.setSmearing(0.1);
    force.setGridSpacing(0.4);
    return force;
}

/** Samples the frame moved by `shift`, with each particle in an image of its own. The map should move it back. */
void sampleShifted(Simulation& simulation, const Frame& frame, const Vec3& shift) {
    simulation.sample(inRandomImages(shifted(frame, shift), simulation.samples.size() + 1));
    simulation.samples.back().place = [shift](const Vec3& point) { return point + shift; };
}

/** Sixteen lipids of three beads around z = 0, heads first. The heads lie `half` above and below. */
Frame bilayer(const BoxVectors& box, double half) {
    Frame frame = randomFrame(box, 1);
    for (int lipid = 0; lipid < 16; lipid++)
        for (int bead = 0; bead < 3; bead++) {
            Vec3& position = frame.positions[3 * lipid + bead];
            position = frame.positions[3 * lipid];
            position[2] = (lipid % 2 == 0 ? half : -half) * (1 - 0.42 * bead);
        }
    return frame;
}

std::vector<int> heads() {
    std::vector<int> indices = indexRange(0, 16);
    for (int& index : indices)
        index *= 3;
    return indices;
}

SUITE_ON_EVERY_PLATFORM(Following);

TEST_P(Following, BondsShowWhichSideOfItsHeadsABilayerIsOn) {
    const BoxVectors box{Vec3(3, 0, 0), Vec3(1.5, 2.6, 0), Vec3(1, -1, 4)};
    for (const double half : {1.0, 1.45}) {  // half a box apart, and with a thin layer of water
        Simulation simulation(GetParam(), bilayer(box, half));
        for (int lipid = 0; lipid < 16; lipid++)
            simulation.addMolecule(3 * lipid, 3);
        Force& force = addCoarseMap(simulation);
        force.setCentering(heads(), "z");
        force.setCenteringTarget(Vec3(0, 0, 0));
        for (const double drift : {1.3, -0.4, 1.9, 0.1})
            sampleShifted(simulation, bilayer(box, half + 0.02 * drift), Vec3(0, 0, drift));
        EXPECT_TRUE(simulation.allMatchOracle()) << "heads at " << half;
        EXPECT_FALSE(warnsOf(force.getMap(simulation.context()), "ill-defined"));
    }
}

TEST_P(Following, WithoutBondsThePreviousSampleKeepsABilayerStill) {
    const BoxVectors box = rectangularBox(3, 3, 4);
    Simulation simulation(GetParam(), bilayer(box, 0.98));
    Force& force = addCoarseMap(simulation);
    force.setCentering(heads(), "z");
    simulation.sample(bilayer(box, 0.98));
    for (const double half : {1.02, 0.97, 1.05, 1.1, 1.2}) {
        sampleShifted(simulation, bilayer(box, half), Vec3(0, 0, std::sin(40 * half)));
        std::stringstream checkpoint;
        force.createCheckpoint(simulation.context(), checkpoint);
        force.loadCheckpoint(simulation.context(), checkpoint);
    }
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_TRUE(warnsOf(force.getMap(simulation.context()), "more than one way"));
}

TEST_P(Following, CentringAHollowShellOrALongChainInADodecahedron) {
    const BoxVectors box = dodecahedralBox(3);
    for (const bool isChain : {false, true}) {
        Frame frame = randomFrame(box, 1);
        Random random(3);
        for (int i = 0; i < UsualCount; i += 2) {
            const Vec3 direction = random.vector(-1, 1);
            frame.positions[i] = direction * (1.2 / std::sqrt(direction.dot(direction)));  // beyond the brick
            frame.positions[i + 1] = -frame.positions[i];
        }
        for (int i = 0; isChain && i < UsualCount; i++)
            frame.positions[i] = Vec3(0.01, 0.03, 0.08) * (i - 23.5);  // longer than the box
        Simulation simulation(GetParam(), frame);
        if (isChain)
            simulation.addMolecule(0, UsualCount);
        Force& force = addCoarseMap(simulation);
        force.setCentering(isChain ? std::vector{0, 47} : indexRange(0, UsualCount));
        force.setCenteringTarget(Vec3(0, 0, 0));
        for (int i = 0; i < 3; i++)
            sampleShifted(simulation, frame, random.vector(-3, 3));
        EXPECT_TRUE(simulation.allMatchOracle()) << (isChain ? "chain" : "shell");
    }
}

TEST_P(Following, ACentroidWithoutAGapIsWarnedOf) {
    const BoxVectors box = rectangularBox(3, 3, 6);
    Simulation simulation(GetParam(), bilayer(box, 1));
    addCoarseMap(simulation).setCentering(indexRange(0, UsualCount), "xyz");
    addCoarseMap(simulation).setCentering(indexRange(0, UsualCount), "z");
    simulation.sample(bilayer(box, 1));
    EXPECT_TRUE(warnsOf(simulation.maps[0]->getMap(simulation.context()), "ill-defined"));
    EXPECT_FALSE(warnsOf(simulation.maps[1]->getMap(simulation.context()), "ill-defined"));
}

/** Two zigzag chains of eight, side by side, among random charges. */
Frame dimer(const BoxVectors& box) {
    Frame frame = randomFrame(box, 1);
    Random random(2);
    for (int i = 0; i < 16; i++)
        frame.positions[i] = Vec3(0.2 * (i % 8), i < 8 ? 0 : 0.45, 0) + random.vector(-0.08, 0.08);
    return frame;
}

TEST_P(Following, AlignmentMendsAWrappedReference) {
    for (const bool hasBonds : {true, false}) {
        const Frame whole = dimer(dodecahedralBox(3));
        Frame wrapped = inRandomImages(whole, 5);
        wrapped.positions[0] = whole.positions[0];
        Simulation simulation(GetParam(), whole);
        for (int first = 0; hasBonds && first < 16; first += 8)
            simulation.addMolecule(first, 8);
        Force& force = addCoarseMap(simulation);
        force.setAlignment(hasBonds ? std::vector{0, 7, 8, 11, 15} : indexRange(0, 16), wrapped.positions);
        const auto turn = [](const Vec3& p) { return Vec3(p[1], p[2], p[0] + 0.7); };
        Frame turned = whole;
        std::transform(whole.positions.begin(), whole.positions.end(), turned.positions.begin(), turn);
        simulation.sample(inRandomImages(turned, 2));
        simulation.samples.back().place = turn;
        sampleShifted(simulation, whole, Vec3(1, 2, 3));
        EXPECT_TRUE(simulation.allMatchOracle()) << "bonds: " << hasBonds;
        const PotentialMap map = force.getMap(simulation.context());
        EXPECT_NEAR(map.reference[15][0], whole.positions[15][0], 1e-6);
        EXPECT_EQ(map.warnings, std::vector<std::string>());
    }
}

TEST_P(Following, AlignmentFindsTheNearestImageInASkewedBoxAndWarnsOfDrift) {
    Frame frame = randomFrame(dodecahedralBox(3), 1);
    frame.positions[1] = frame.positions[0] + Vec3(0.2, 0, 0);
    frame.positions[2] = frame.positions[0] + Vec3(0, 0.1, 1.25);  // past half the box's height, 1.06
    Simulation simulation(GetParam(), frame);
    Force& force = addCoarseMap(simulation);
    force.setAlignment({0, 1, 2}, frame.positions);
    sampleShifted(simulation, frame, Vec3(0.3, -1, 2));
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_FALSE(warnsOf(force.getMap(simulation.context()), "drifted"));
    frame.positions[2][2] += 0.2;
    simulation.sample(frame);
    EXPECT_TRUE(warnsOf(force.getMap(simulation.context()), "in 1 of 2 samples the fit particles had drifted"));
}

TEST(NearestImage, IsTheShortestOfAllInAnyReducedBox) {
    Random random(1);
    for (int trial = 0; trial < 300; trial++) {
        const Vec3 sides = random.vector(0.5, 4);
        const Vec3 tilts = random.vector(-0.5, 0.5);
        const PotMap::Box box{{{sides[0], 0, 0},
                               {tilts[0] * sides[0], sides[1], 0},
                               {tilts[1] * sides[0], tilts[2] * sides[1], sides[2]}}};
        const Vec3 start = random.vector(-2, 2);
        double shortest = INFINITY;
        for (int i = 0; i < 33 * 33 * 33; i++) {
            PotMap::Vector3 image{start[0], start[1], start[2]};
            for (int row = 0, rest = i; row < 3; row++, rest /= 33)
                for (int k = 0; k < 3; k++)
                    image[k] += (rest % 33 - 16) * box[row][k];
            shortest = std::min(shortest, PotMap::length(image));
        }
        PotMap::Vector3 found{start[0], start[1], start[2]};
        const PotMap::Frame frame = PotMap::fixedFrame(box, {});
        PotMap::nearestImage(&frame, found.data());
        EXPECT_NEAR(PotMap::length(found), shortest, 1e-12) << "trial " << trial;
    }
}

}  // namespace
}  // namespace Testing
