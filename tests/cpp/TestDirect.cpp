// The direct sum, its charges and its grids.

#include <algorithm>
#include <cmath>

#include "Harness.h"
#include "openmm/VirtualSite.h"
#include "openmm/reference/ReferencePlatform.h"

namespace Testing {
namespace {

/** Unequal counts and spacings, and an origin off the lattice, so that no two axes can be confused. */
void setUnevenGrid(Force& force) {
    force.setGrid(Vec3(-0.313, 0.127, 0.471), Vec3(0.13, 0.09, 0.07), 11, 14, 19);
}

SUITE_ON_EVERY_PLATFORM(DirectSum);

TEST_P(DirectSum, OneChargeFollowsTheFormula) {
    Simulation simulation(GetParam(), {{Vec3(0, 0, 0)}, {-0.5}, std::nullopt});
    Force& force = simulation.addMap();
    force.setCutoffDistance(1);
    force.setGrid(Vec3(0, 0, 0), Vec3(0.25, 1, 1), 6, 1, 1);
    force.addSample(simulation.context());
    const double kq = -0.5 * 138.935457644;
    const std::vector<double> expected{0, kq * 4 * 225 / 256, kq * 2 * 9 / 16, kq * 4 / 3 * 49 / 256, 0, 0};
    EXPECT_LE(relativeL2(force.getMap(simulation.context()).values, expected), GetParam().directBound());
}

TEST_P(DirectSum, OpenGridsOfEveryShape) {
    const Frame frame = opened(shifted(randomFrame(rectangularBox(3, 3, 3), 1), Vec3(-1, -1, -0.5)));
    Simulation simulation(GetParam(), frame);
    simulation.addMap().setGridSpacing(0.17);
    setUnevenGrid(simulation.addMap());
    simulation.addMap().setGrid(Vec3(0.1, 0.2, 0.3), Vec3(1, 1, 1), 1, 1, 1);
    simulation.addMap().setGrid(Vec3(0.1, 0.2, -3), Vec3(1, 1, 0.02), 1, 1, 401);
    simulation.addMap().setGrid(Vec3(-4, -4, -4), Vec3(1.3, 1.4, 1.5), 9, 8, 7);
    simulation.addMap().setGrid(Vec3(0.4, 0.5, 0.6), Vec3(0.002, 0.001, 0.003), 17, 9, 5);
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, AtomsLeaveAndEnterAnOpenGrid) {
    const Frame frame = opened(randomFrame(rectangularBox(1, 1.2, 1.4), 1));
    Simulation simulation(GetParam(), frame);
    simulation.addMap();
    for (const Vec3& shift : {Vec3(0, 0, 0), Vec3(1.5, 0, -1.7), Vec3(9, 9, 9), Vec3(-0.9, 1.6, 0.2)}) {
        simulation.sample(shifted(frame, shift));
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, PeriodicBoxesOfEveryShape) {
    Simulation simulation(GetParam(), randomFrame(triclinicBox(2), 1));
    simulation.addMap().setGridSpacing(0.15);
    setUnevenGrid(simulation.addMap());
    simulation.addMap().setGrid(Vec3(-7.1, 3.3, -2.9), Vec3(0.53, 0.61, 0.47), 12, 11, 13);  // many cells
    simulation.addMap().setCutoffDistance(0.3);
    for (const BoxVectors& box : {rectangularBox(2.5, 2.9, 2.7), triclinicBox(2.7), dodecahedralBox(2.6)}) {
        simulation.reset();
        simulation.sample(inRandomImages(randomFrame(box, 2), 3));
        EXPECT_TRUE(simulation.allMatchOracle()) << "c = " << box[2];
    }
}

TEST_P(DirectSum, CutoffBeyondHalfTheBox) {
    Simulation simulation(GetParam(), randomFrame(triclinicBox(1), 1));
    for (const double cutoff : {0.7, 1.2, 2.3}) {
        simulation.addMap().setCutoffDistance(cutoff);
    }
    for (const BoxVectors& box : {triclinicBox(1), rectangularBox(0.45, 2.6, 1.1)}) {
        simulation.reset();
        simulation.sample(randomFrame(box, 2));
        EXPECT_TRUE(simulation.allMatchOracle()) << "c = " << box[2];
    }
}

TEST_P(DirectSum, EachSampleUsesItsOwnBox) {
    Simulation simulation(GetParam(), randomFrame(triclinicBox(2), 1));
    simulation.addMap().setGridSpacing(0.15);
    setUnevenGrid(simulation.addMap());
    unsigned seed = 0;
    // The shrunken box needs many more images than the first sample did, and the swollen one more bins.
    for (const BoxVectors& box : {rectangularBox(2, 2.1, 2.2), triclinicBox(2.05), triclinicBox(0.8),
                                  dodecahedralBox(5), rectangularBox(2, 2.1, 2.2)}) {
        simulation.sample(randomFrame(box, ++seed));
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, FiveHundredAtomsInOneBin) {
    Frame crowd = shifted(randomFrame(rectangularBox(0.05, 0.05, 0.05), 1, 500), Vec3(0.71, 0.72, 0.73));
    std::transform(crowd.charges.begin(), crowd.charges.end(), crowd.charges.begin(), [](double q) { return q + 0.3; });
    crowd.box = triclinicBox(1.6);
    Simulation simulation(GetParam(), crowd);
    simulation.addMap();
    Force& open = simulation.addMap();
    open.setBoundary(Force::Open);
    setUnevenGrid(open);
    Frame spread = crowd;
    spread.positions = randomFrame(triclinicBox(1.6), 2, 500).positions;
    simulation.sample(spread);
    simulation.sample(crowd);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, AtomsOnTheFacesOfTheBox) {
    Frame frame = randomFrame(rectangularBox(2, 1.5, 2.5), 1);
    const std::vector<double> edges{0, -1e-17, -1e-8, 1, 1 - 1e-8, 0.5, -1};
    for (size_t i = 0; i < frame.positions.size(); i++) {
        frame.positions[i] = Vec3(2 * edges[i % 7], 1.5 * edges[i / 7], 2.5 * edges[(i * 3 + i / 7) % 7]);
    }
    Simulation simulation(GetParam(), frame);
    simulation.addMap().setGridCenter(Vec3(1, 0.75, 1.25));
    simulation.addMesh(Force::FullRange).setGridCenter(Vec3(1, 0.75, 1.25));
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, FarFromTheOrigin) {
    const Frame frame = shifted(randomFrame(triclinicBox(1.6), 1), Vec3(31, -27, 22));
    Simulation simulation(GetParam(), frame);
    simulation.addMap();
    simulation.addMap().setBoundary(Force::Open);
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, Smearing) {
    const Frame frame = randomFrame(triclinicBox(1.6), 1);
    Simulation simulation(GetParam(), frame);
    for (const double sigma : {0.01, 0.1, 0.3, 2.0}) {
        simulation.addMap().setSmearing(sigma);
    }
    simulation.maps[2]->setBoundary(Force::Open);
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, ChargeOnAGridPoint) {
    // One charge lies on a point, and one just inside or just beyond 5e-5 nm of another. Floats hold all exactly.
    Frame frame = randomFrame(rectangularBox(1, 1, 1), 1);
    frame.positions[0] = Vec3(0.25, 0.5, 0.75);
    frame.positions[1] = Vec3(0x1p-15, 0, 0);
    Simulation simulation(GetParam(), frame);
    for (const double sigma : {0.0, 0.1}) {
        for (const Force::Boundary boundary : {Force::Open, Force::Periodic}) {
            Force& force = simulation.addMap();
            force.setSmearing(sigma);
            force.setBoundary(boundary);
            force.setGrid(Vec3(0, 0, 0), Vec3(0.25, 0.25, 0.25), 4, 4, 4);
        }
    }
    for (const double distance : {0x1p-15, 0x1p-13}) {
        frame.positions[1][0] = distance;
        simulation.reset();
        simulation.sample(frame);
        for (const Force* force : simulation.maps) {
            const PotentialMap map = force->getMap(simulation.context());
            const Frame stored = map.box ? simulation.current() : opened(simulation.current());
            const auto expected = exactPotential(stored, {false, 1.2, force->getSmearing()}, gridPoints(map.grid));
            // Beyond the radius, rounding of the position is a large share of the distance.
            const bool sensitive = distance > 5e-5 && force->getSmearing() == 0;
            EXPECT_LE(relativeL2(map.values, expected), GetParam().directBound() * (sensitive ? 100 : 1))
                << "distance " << distance << ", smearing " << force->getSmearing();
        }
    }
}

TEST_P(DirectSum, ExclusionAppliesInEachSample) {
    const BoxVectors box = triclinicBox(1.6);
    std::vector<Frame> frames{inRandomImages(randomFrame(box, 1), 1), randomFrame(box, 2)};
    for (Frame& frame : frames) {
        std::fill_n(frame.charges.begin(), 10, 0.0);  // These exclude nothing.
    }
    Simulation simulation(GetParam(), frames[0]);
    simulation.addMap().setSmearing(0.1);
    simulation.addMap().setSourceParticles(indexRange(5, 25));
    simulation.addMap().setCutoffDistance(0.25);
    simulation.addMap().setBoundary(Force::Open);
    for (Force* force : simulation.maps) {
        force->setExclusionRadius(0.2);
        setUnevenGrid(*force);
    }
    for (const Frame& frame : frames) {
        simulation.sample(frame);
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, FlungAtomCostsNoMemory) {
    Frame frame = randomFrame(rectangularBox(2, 2, 2), 1);
    Simulation simulation(GetParam(), frame);
    simulation.addMap();
    simulation.addMap().setBoundary(Force::Open);
    simulation.addMesh(Force::ShortRange).setBoundary(Force::Open);
    simulation.addMesh(Force::FullRange, 0.1);
    simulation.addMesh(Force::FullRange, 0.1).setBoundary(Force::Open);
    std::vector<std::int64_t> memory;
    memory.reserve(simulation.maps.size());
    for (Force* force : simulation.maps) {
        memory.push_back(force->timeSamples(simulation.context(), 1).memory);
    }
    simulation.samples.push_back({simulation.current()});
    frame.positions[3] = Vec3(1e6, -1e6, 1e6) + Vec3(0.5, 0.25, 0.75);
    simulation.load(frame);
    for (size_t i = 0; i < memory.size(); i++) {
        EXPECT_LE(simulation.maps[i]->timeSamples(simulation.context(), 1).memory, memory[i] + 1024) << "map " << i;
    }
    simulation.samples.push_back({simulation.current()});
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(DirectSum, AtomsReorderedAndWrappedByThePlatform) {
    // To OpenMM these particles are identical, so it swaps them freely; to the maps they are not.
    const Frame frame = inRandomImages(randomFrame(triclinicBox(1.6), 1), 1);
    Simulation simulation(GetParam(), frame);
    simulation.addNonbonded(std::vector<double>(UsualCount));
    simulation.addMap().setSourceParticles({40, 3, 17, 18, 29, 5});
    simulation.addMap().setBoundary(Force::Open);
    simulation.addMesh(Force::FullRange, 0.1);
    simulation.addMesh(Force::ShortRange).setBoundary(Force::Open);
    for (Force* force : simulation.maps) {
        force->setSampleInterval(130);
        if (force->getBoundary() == Force::Open) {
            force->setGrid(Vec3(-3, -3, -3), Vec3(0.5, 0.5, 0.5), 13, 13, 13);
        }
    }
    simulation.maps[3]->setGrid(Vec3(-1, -1, -1), Vec3(0.2, 0.2, 0.2), 13, 13, 13);
    simulation.setRandomVelocities(5);
    for (int i = 0; i < 4; i++) {
        simulation.step(130);
        simulation.samples.push_back({simulation.current()});
    }
    EXPECT_TRUE(simulation.allMatchOracle());

    // setPositions discards the platform's record of the wrapping, and tells no listener.
    simulation.load(inRandomImages(randomFrame(triclinicBox(1.6), 2), 2));
    simulation.step(130);
    simulation.samples.push_back({simulation.current()});
    EXPECT_TRUE(simulation.allMatchOracle());
    EXPECT_TRUE(warnsOf(simulation.maps[1]->getMap(simulation.context()), "periodic"));
    EXPECT_TRUE(simulation.maps[0]->getMap(simulation.context()).warnings.empty());
}

/** A platform that the plugin knows nothing about. */
class OtherPlatform : public OpenMM::ReferencePlatform {
public:
    const std::string& getName() const override { return name; }

private:
    std::string name = "Other";
};

/** OpenMM never frees a platform; leaks.supp goes by this function's name. */
[[gnu::noinline]] OpenMM::Platform* createOtherPlatform() {
    return new OtherPlatform();
}

TEST(HostFallback, ServesAPlatformWithoutAKernel) {
    ASSERT_EQ(whyAbsent({"Reference", ""}), "");
    const bool hasCpuKernel = whyAbsent({"CPU", ""}).empty();
    OpenMM::Platform::registerPlatform(createOtherPlatform());
    const Frame frame = randomFrame(triclinicBox(1.6), 1);
    Simulation simulation({"Other", "", hasCpuKernel ? "CPU" : "Reference"}, frame);
    simulation.addMap();
    simulation.addMesh(Force::FullRange);
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

SUITE_ON_EVERY_PLATFORM(Charges);

TEST_P(Charges, ComeFromTheNonbondedForceWithItsOffsets) {
    Frame frame = randomFrame(triclinicBox(1.6), 1);
    Simulation simulation(GetParam(), frame);
    simulation.usesSystemCharges = true;
    simulation.addMap().setBoundary(Force::AutomaticBoundary);
    simulation.addMesh(Force::FullRange);
    frame.charges[7] = 0;  // becomes a source only through its offset
    OpenMM::NonbondedForce& nonbonded = simulation.addNonbonded(frame.charges);
    nonbonded.addGlobalParameter("lambda", 0.5);
    nonbonded.addGlobalParameter("mu", 0);
    nonbonded.addParticleParameterOffset("lambda", 2, 1.5, 0, 0);
    nonbonded.addParticleParameterOffset("mu", 2, -0.5, 0, 0);
    nonbonded.addParticleParameterOffset("mu", 7, 2, 0, 0);
    const double base = frame.charges[2];
    for (const auto& [lambda, mu] : {std::pair{0.5, 0.0}, {1.0, 0.0}, {0.25, 1.0}}) {
        simulation.context().setParameter("lambda", lambda);
        simulation.context().setParameter("mu", mu);
        frame.charges[2] = base + (1.5 * lambda) - (0.5 * mu);
        frame.charges[7] = 2 * mu;
        simulation.sample(frame);
    }
    EXPECT_TRUE(simulation.allMatchOracle());

    frame.charges[11] = 3;
    nonbonded.setParticleParameters(11, 3, 0.1, 0);
    nonbonded.updateParametersInContext(simulation.context());
    for (Force* force : simulation.maps) {
        force->updateParametersInContext(simulation.context());
    }
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Charges, ChangeOnlyWhenTheContextIsUpdated) {
    Frame frame = randomFrame(triclinicBox(1.6), 1);
    std::fill_n(frame.charges.begin(), 40, 0.0);
    Frame charged = randomFrame(triclinicBox(1.6), 2);
    std::transform(charged.charges.begin(), charged.charges.end(), charged.charges.begin(),
                   [](double charge) { return 50 * charge; });
    Simulation simulation(GetParam(), frame);
    simulation.addMap();
    simulation.addMesh(Force::ShortRange);
    simulation.sample(frame);
    for (Force* force : simulation.maps) {
        force->setCharges(charged.charges);
    }
    simulation.sample(frame);
    EXPECT_TRUE(simulation.allMatchOracle());
    for (Force* force : simulation.maps) {
        force->updateParametersInContext(simulation.context());
    }
    simulation.sample(charged);
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_P(Charges, OfAnySizeKeepTheirAccuracy) {
    for (const double scale : {1e-4, 1e4}) {
        Frame frame = randomFrame(triclinicBox(1.6), 1);
        std::transform(frame.charges.begin(), frame.charges.end(), frame.charges.begin(),
                       [&](double charge) { return scale * charge; });
        Simulation simulation(GetParam(), frame);
        simulation.addMap();
        simulation.addMesh(Force::FullRange);
        simulation.sample(frame);
        EXPECT_TRUE(simulation.allMatchOracle()) << "charges of about " << scale;
    }
}

TEST_P(Charges, AllZeroGiveAZeroMap) {
    Frame frame = randomFrame(triclinicBox(1.6), 1);
    frame.charges.assign(UsualCount, 0);
    Simulation simulation(GetParam(), frame);
    simulation.addMap();
    simulation.addMesh(Force::FullRange);
    simulation.sample(frame);
    for (const Force* force : simulation.maps) {
        const PotentialMap map = force->getMap(simulation.context());
        EXPECT_EQ(map.values, std::vector<double>(map.grid.numPoints()));
    }
}

TEST_P(Charges, OnVirtualSitesCount) {
    const Frame frame = randomFrame(triclinicBox(1.6), 1);
    Simulation simulation(GetParam(), frame);
    simulation.system.setParticleMass(2, 0);
    simulation.system.setVirtualSite(2, new OpenMM::TwoParticleAverageSite(0, 1, 0.3, 0.7));
    simulation.addMap().setSampleInterval(5);
    simulation.setRandomVelocities(20);
    simulation.step(5);
    simulation.samples.push_back({simulation.current()});
    EXPECT_TRUE(simulation.allMatchOracle());
}

// Grids are chosen on the host, the same way for every platform.
class Grids : public ::testing::Test {
protected:
    void SetUp() override { ASSERT_EQ(whyAbsent(reference), ""); }

    static Vec3 middleOf(const PotMap::Grid& grid) { return (gridPoints(grid).front() + gridPoints(grid).back()) / 2; }
    static void expectCenteredOn(const PotMap::Grid& grid, const Vec3& center) {
        for (int axis = 0; axis < 3; axis++) {
            EXPECT_NEAR(middleOf(grid)[axis], center[axis], 1.001 * grid.spacing[axis]);
            EXPECT_NEAR(std::remainder(grid.origin[axis], grid.spacing[axis]), 0, 1e-12);
        }
    }

    Target reference{"Reference", ""};
};

TEST_F(Grids, OpenGridIsThePaddedBoundingBoxOfTheSources) {
    const Frame frame{{Vec3(0.12, -0.33, 1.01), Vec3(0.58, 0.07, 1.26), Vec3(9, 9, 9)}, {1, -1, 1}, std::nullopt};
    Simulation simulation(reference, frame);
    Force& force = simulation.addMap();
    force.setBoundary(Force::AutomaticBoundary);
    force.setGridSpacing(0.1);
    force.setGridPadding(0.3);
    force.setSourceParticles({0, 1});
    simulation.sample(frame);
    simulation.sample(shifted(frame, Vec3(1, 0, 0)));
    const PotentialMap map = force.getMap(simulation.context());
    EXPECT_FALSE(map.isCell);
    EXPECT_FALSE(simulation.system.usesPeriodicBoundaryConditions());
    EXPECT_EQ(map.grid.size, (PotMap::Index3{12, 12, 10}));
    EXPECT_LE(relativeL2({map.grid.origin.begin(), map.grid.origin.end()}, {-0.2, -0.7, 0.7}), 1e-12);

    simulation.reset();
    EXPECT_NEAR(force.defineGrid(simulation.context()).origin[0], 0.8, 1e-12);
}

TEST_F(Grids, BrickIsOneCellAndReportsItsMeanSpacing) {
    // 0.1 * 12 is a little over 1.2, which must not add a point.
    const BoxVectors box{Vec3(0.1 * 12, 0, 0), Vec3(0.5, 1.51, 0), Vec3(-0.4, 0.3, 1.7 + 1e-14)};
    const Frame frame = randomFrame(box, 1);
    Simulation simulation(reference, frame);
    simulation.addMap().setGridSpacing(0.1);
    simulation.addMap().setGridSize(5, 6, 7);
    simulation.sample(frame);
    simulation.sample(inBox(frame, stretched(box, Vec3(1.1, 1.2, 0.9))));
    const Vec3 meanEdges(1.2 * 1.05, 1.51 * 1.1, 1.7 * 0.95);
    const std::vector<PotMap::Index3> sizes{{12, 16, 17}, {5, 6, 7}};
    for (size_t i = 0; i < sizes.size(); i++) {
        const PotentialMap map = simulation.maps[i]->getMap(simulation.context());
        EXPECT_TRUE(map.isCell);
        EXPECT_EQ(map.grid.size, sizes[i]);
        for (int axis = 0; axis < 3; axis++) {
            EXPECT_NEAR(map.grid.spacing[axis], meanEdges[axis] / sizes[i][axis], 1e-12);
            EXPECT_NEAR(std::remainder(map.grid.origin[axis], map.grid.spacing[axis]), 0, 1e-12);
            EXPECT_NEAR(map.box.value_or(PotMap::Box{})[axis][axis], meanEdges[axis], 1e-12);
        }
    }
    EXPECT_TRUE(simulation.allMatchOracle());
}

TEST_F(Grids, BrickIsCentredOnALargeMoleculeElseOnAllParticles) {
    for (const int moleculeSize : {300, 301}) {
        Frame frame = randomFrame(rectangularBox(3, 3, 3), 1, 600);
        std::fill_n(frame.positions.begin(), 301, Vec3(0.4, 2.6, 0.7));
        std::fill_n(frame.positions.begin() + 301, 299, Vec3(1.6, 1.4, 1.9));
        Simulation simulation(reference, frame);
        simulation.addMolecule(0, moleculeSize);
        Force& automatic = simulation.addMap();
        Force& chosen = simulation.addMap();
        chosen.setGridCenter(Vec3(-5, 0, 7));
        expectCenteredOn(automatic.defineGrid(simulation.context()),
                         moleculeSize > 300 ? Vec3(0.4, 2.6, 0.7) : Vec3(0.998, 2.002, 1.298));
        expectCenteredOn(chosen.defineGrid(simulation.context()), Vec3(-5, 0, 7));
    }
}

TEST_F(Grids, AlignedGridSurroundsTheWholeMoleculesThatHoldFitParticles) {
    const Frame frame{{Vec3(0, 0, 0), Vec3(0.3, 0, 0), Vec3(0, 0.3, 0), Vec3(0, 0, -1), Vec3(2, 2, 2)},
                      {1, -1, 1, -1, 1},
                      rectangularBox(5, 5, 5)};
    Simulation simulation(reference, frame);
    simulation.addMolecule(0, 4);
    Force& force = simulation.addMap();
    force.setAlignment({0, 1, 2}, frame.positions);
    simulation.sample(shifted(frame, Vec3(1, 2, 3)));
    const PotentialMap map = force.getMap(simulation.context());
    EXPECT_FALSE(map.isCell);
    const Vec3 lowMargin = Vec3(0, 0, -1) - gridPoints(map.grid).front();
    const Vec3 highMargin = gridPoints(map.grid).back() - Vec3(0.3, 0.3, 0);
    for (int axis = 0; axis < 3; axis++) {
        EXPECT_NEAR(lowMargin[axis], 0.255, 0.056);  // the padding, and up to one step more
        EXPECT_NEAR(highMargin[axis], 0.255, 0.056);
    }
}

}  // namespace
}  // namespace Testing
