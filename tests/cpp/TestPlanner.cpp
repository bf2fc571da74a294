// The mesh planner, the exact sum that checks its plans, and what the check makes of hard cases.

#include <algorithm>
#include <cmath>

#include "ChannelOracle.h"
#include "Harness.h"
#include "potmap/core/mesh/ExactSum.h"
#include "potmap/core/mesh/MeshPlan.h"

namespace Testing {
namespace {

using PotMap::MeshPlan;
using PotMap::MeshRequest;

/** A solvated protein's cell. */
MeshRequest cellRequest(double smearing = 0, double tolerance = 1e-3) {
    MeshRequest request;
    request.kernel.smearing = smearing;
    request.tolerance = tolerance;
    request.box = request.layout.first.box = {{{6, 0, 0}, {0, 6, 0}, {0, 0, 9}}};
    request.layout.first.grid = {{}, {0.1, 0.1, 0.1}, {60, 60, 90}};
    request.layout.isCell = true;
    request.numSources = 30000;
    return request;
}

/** A measure of a sample's work that leaves the convolution out. */
double scatteredPoints(const MeshPlan& plan) {
    return std::pow(plan.order, 3) + std::pow(plan.remainder.radius / 0.1, 3) * 4;
}

TEST(Planner, SplitsOnlyACellThatTurns) {
    MeshRequest request = cellRequest(0.1);
    request.layout.isCell = false;
    request.layout.first.grid.size = {45, 45, 50};
    EXPECT_EQ(planMeshes(request).size(), 1);
    request.rotates = true;
    const std::vector<MeshPlan> plans = planMeshes(request);
    ASSERT_EQ(plans.size(), 2);
    EXPECT_TRUE(plans[0].levels.at(0).window && !plans[0].hasStrays);
    EXPECT_FALSE(plans[1].levels.at(0).window || plans[1].remainder.radius > 0);
    EXPECT_LT(plans[1].levels[0].numNodes(), planMesh(request).levels.at(0).numNodes());
    EXPECT_FALSE(plans[1].interpolationOrder);
    request.mayMixOrders = true;
    const MeshPlan mixed = planMeshes(request).at(1);
    EXPECT_LT(mixed.interpolationOrder.value_or(mixed.order), mixed.order);
    EXPECT_LT(2 * mixed.levels.at(0).numNodes(), plans[1].levels[0].numNodes());
    // A grid far larger than the cell would list each source many times.
    request.layout.first.grid.size = {200, 200, 200};
    request.numSources = 300000;
    EXPECT_EQ(planMeshes(request).size(), 1);
}

TEST(Planner, MakesACellMeshOfFastSizesWithARemainderThatEndsAtZero) {
    const MeshRequest request = cellRequest();
    const MeshPlan plan = planMesh(request);
    ASSERT_EQ(plan.levels.size(), 1);
    EXPECT_FALSE(plan.levels[0].window || plan.hasStrays);
    EXPECT_NEAR(1.0 * plan.levels[0].size[2] / plan.levels[0].size[0], 1.5, 0.15);
    for (int size : plan.levels[0].size) {
        for (const int factor : {2, 3, 5, 7})
            while (size % factor == 0)
                size /= factor;
        EXPECT_EQ(size, 1);
    }
    const double end = std::pow(plan.remainder.radius, 2);
    ASSERT_GT(end, 0);
    EXPECT_NEAR(plan.remainder.smoothPart(end), request.kernel(end), 1e-12);
}

TEST(Planner, SpendsMoreOnATighterToleranceAndLessOnWideCharges) {
    EXPECT_GT(scatteredPoints(planMesh(cellRequest(0, 1e-6))), 2 * scatteredPoints(planMesh(cellRequest(0, 1e-2))));
    const MeshPlan wide = planMesh(cellRequest(0.3));
    EXPECT_EQ(wide.remainder.radius, 0);
    EXPECT_LT(wide.levels[0].numNodes(), planMesh(cellRequest(0.1)).levels[0].numNodes());
}

TEST(Planner, ShrinksTheMeshIfEachSampleNeedsAConvolution) {
    MeshRequest request = cellRequest(0.1);
    const std::size_t deferred = planMesh(request).levels[0].numNodes();
    request.samplesPerBox = 1;
    EXPECT_LT(planMesh(request).levels[0].numNodes(), deferred);
}

TEST(Planner, PadsOpenMeshesSoThatNoImageShows) {
    MeshRequest request = cellRequest();
    request.box.reset();
    request.layout.isCell = false;
    request.layout.sources = {{-3, 0, 0}, {6, 6, 9}};
    const MeshPlan full = planMesh(request);
    ASSERT_EQ(full.levels.size(), 2);
    EXPECT_TRUE(full.hasStrays);
    EXPECT_TRUE(full.levels[1].window->region.contains({-3, 0, 0}));
    EXPECT_GT(full.levels[1].window->period[0], 8.9 + PotMap::length({8.9, 6, 9}));
    request.kernel.cutoff = 1.2;
    EXPECT_GE(planMesh(request).levels.at(0).window->period[2], 8.9 + 2 * 1.2 - 1e-9);
}

TEST(Planner, NeedsNoMeshForAFewPointsOrANarrowDensity) {
    MeshRequest request = cellRequest(0.02);
    request.kernel = PotMap::densityKernel(0.02, 1e-3);
    EXPECT_TRUE(planMesh(request).levels.empty());
    request.kernel = {0.5, 0};
    request.layout.first.grid = {{}, {1, 1, 1}, {6, 6, 9}};
    EXPECT_TRUE(planMesh(request).levels.empty());
}

TEST(Planner, RefusesWhatItCannotMeet) {
    EXPECT_THROW(planMesh(cellRequest(0, 1e-15)), std::invalid_argument);
}

TEST(ExactSum, AgreesWithTheOracle) {
    Frame frame = randomFrame(triclinicBox(1.7), 1);
    frame.charges[0] += 2;
    const std::vector<Vec3> points = gridPoints({{-0.3, 0.1, 0.2}, {0.5, 0.4, 0.6}, {4, 3, 3}});
    const auto plain = [](const Vec3& v) { return PotMap::Vector3{v[0], v[1], v[2]}; };
    std::vector<PotMap::Vector3> places(points.size());
    std::transform(points.begin(), points.end(), places.begin(), plain);
    const BoxVectors box = *frame.box;
    PotMap::Scene scene{PotMap::fixedFrame({plain(box[0]), plain(box[1]), plain(box[2])}, {}), true, {}};
    for (int i = 0; i < UsualCount; i++)
        scene.sources.push_back({plain(frame.positions[i]), Coulomb * frame.charges[i]});
    for (const Frame& each : {frame, opened(frame)})
        for (const double sigma : {0.0, 0.03, 0.4}) {
            scene.periodic = each.box.has_value();
            const auto sum = [&](double cutoff, double screening) {
                return PotMap::exactSum({cutoff, sigma, screening}, scene, places, 1e-10);
            };
            EXPECT_LE(relativeL2(sum(0, 0), exactPotential(each, {true, 0, sigma}, points)), 1e-7);
            EXPECT_LE(relativeL2(sum(1.2, 0), exactPotential(each, {false, 1.2, sigma}, points)), 1e-7);
            EXPECT_LE(relativeL2(sum(0, 4), exactScreened(each, sigma, 0.25, points)), 1e-4);
        }
}

SUITE_ON_EVERY_PLATFORM(MeshCheck);

/** The error of a Mesh map against Reference's Direct at every point, with the error that it reports. */
void expectTolerance(const Target& target, const Frame& frame, double smearing, double spacing) {
    const Target reference{"Reference", ""};
    ASSERT_EQ(whyAbsent(reference), "");
    std::vector<PotentialMap> maps;
    for (const Target& each : {target, reference}) {
        Simulation simulation(each, frame);
        Force& force = simulation.addMesh(Force::ShortRange, smearing);
        force.setAlgorithm(maps.empty() ? Force::Mesh : Force::Direct);
        force.setGridSpacing(spacing);
        simulation.sample(frame);
        maps.push_back(force.getMap(simulation.context()));
    }
    const double error = relativeL2(maps[0].values, maps[1].values);
    EXPECT_LE(error, 1e-3);
    EXPECT_NEAR(maps[0].meshError.value_or(INFINITY), error, 0.4 * error + 1e-6);
    EXPECT_FALSE(warnsOf(maps[0], "tolerance"));
    EXPECT_FALSE(maps[1].meshError);
}

TEST_P(MeshCheck, TightensThePlanForACrystal) {
    Frame salt{{}, {}, rectangularBox(1.128, 1.128, 1.128)};
    for (const Vec3& site : gridPoints({{}, {1, 1, 1}, {4, 4, 4}})) {
        salt.positions.push_back(site * 0.282);
        salt.charges.push_back(std::lround(site[0] + site[1] + site[2]) % 2 == 0 ? 1 : -1);
    }
    expectTolerance(GetParam(), salt, 0.2, 0.05);
}

TEST_P(MeshCheck, FindsADenseClumpInAWideGrid) {
    Frame frame = opened(randomFrame(rectangularBox(4, 4, 4), 1, 400));
    Random random(2);
    for (int i = 0; i < 200; i++)
        frame.positions[i] = Vec3(2, 1, 3) + random.vector(-0.08, 0.08);
    expectTolerance(GetParam(), frame, 0, 0.083);
}

TEST_P(MeshCheck, ReportsTheErrorInWater) {
    expectTolerance(GetParam(), liquidWater(), 0.05, 0.07);
}

TEST_P(MeshCheck, WarnsWhereTheValuesVanish) {
    // The plane between two opposite charges.
    const Frame frame{{Vec3(0.1, 0.2, -0.3), Vec3(0.1, 0.2, 0.3)}, {1, -1}, rectangularBox(1.5, 1.5, 1.5)};
    Simulation simulation(GetParam(), frame);
    Force& force = simulation.addMesh(Force::FullRange, 0.1);
    force.setGrid(Vec3(0, 0, 1e-15), Vec3(0.1, 0.1, 0.1), 9, 9, 1);
    simulation.sample(frame);
    EXPECT_TRUE(warnsOf(force.getMap(simulation.context()), "misses the error tolerance"));
}

}  // namespace
}  // namespace Testing
