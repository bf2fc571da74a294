#include "potmap/host/HostPoissonKernel.h"

#include <algorithm>
#include <numeric>

#include "potmap/internal/ContextState.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

using Poisson::Atom;

constexpr std::size_t AtomsPerTask = 128;
/** A smaller level is not worth sharing among threads. */
constexpr int NodesWorthThreads = 20000;

/** Arrays start on a line of the cache, and may be read a little before their start and beyond their end. */
constexpr std::size_t Margin = 32;

template <class T>
T* allocate(std::vector<T>& array, std::size_t length) {
    array = std::vector<T>();
    array = largeArray<T>(length + 3 * Margin);
    void* start = array.data() + Margin;
    std::size_t room = (length + Margin) * sizeof(T);
    return static_cast<T*>(std::align(64, length * sizeof(T), start, room));
}

/** The atoms whose accessible spheres meet this one's. */
void listNeighbours(const Poisson::Core& core, const PlacedAtoms& placed, std::size_t atom, std::vector<Atom>& others) {
    others.clear();
    const Atom& own = placed.atoms[atom];
    const int bin = Poisson::binOf(&placed.bins, &own);
    for (int row = 0; row < 9; row++) {
        const int first = Poisson::rowAround(&placed.bins, bin, row);
        for (int i = placed.binStarts[first]; i < placed.binStarts[first + 3]; i++)
            if (static_cast<std::size_t>(i) != atom && Poisson::areWithin(own, placed.atoms[i], 2 * core.probeRadius))
                others.push_back(placed.atoms[i]);
    }
}

/** With the operation as a constant, the compiler drops the code of all others. */
template <int Operation>
[[gnu::flatten]] double loopOverPlane(Poisson::Lattice lattice, Poisson::Core core, Poisson::Levels levels, int color,
                                      int x, float factor) {
    const bool takesAll = color == BOTH_COLORS;
    double sum = 0;
    for (int y = 1; y + 1 < levels.own.size[1]; y++) {
        const int first = takesAll ? 1 : 2 - ((x + y + color) & 1);
        for (int z = first; z + 1 < levels.own.size[2]; z += takesAll ? 1 : 2)
            sum +=
                Poisson::stepNode(&lattice, &core, &levels, Operation, Poisson::nodeAt(&levels.own, x, y, z), factor);
    }
    return sum;
}

template <int... Operations>
constexpr auto listLoops(std::integer_sequence<int, Operations...> /*operations*/) {
    return std::array{loopOverPlane<Operations>...};
}

}  // namespace

void HostPoissonKernel::forEach(std::size_t count, const std::function<void(std::size_t)>& task) {
    for (std::size_t index = 0; index < count; index++)
        task(index);
}

bool HostPoissonKernel::readPositions(const Box& /*box*/, std::vector<Vector3>& positions) {
    return PotMap::readPositions(context, positions);
}

void HostPoissonKernel::configure(const PoissonPlan& newPlan) {
    requireHostMemory(newPlan.memory());
    plan = &newPlan;
    const std::size_t total = plan->totalLength();
    const std::size_t finest = plan->finestLength();
    const bool isLinear = plan->constants.isLinear != 0;
    lattice = {allocate(media, total),
               allocate(values, total),
               allocate(residuals, total),
               allocate(slopes, isLinear ? 0 : total),
               allocate(sources, finest),
               allocate(anchors, isLinear ? 0 : finest),
               allocate(solution, finest / 2),
               plan->ticks.data(),
               plan->constants};
}

void HostPoissonKernel::findExposed(const Atom& atom, const std::vector<Atom>& others,
                                    std::vector<Atom>& points) const {
    const int count = Poisson::countPoints(&plan->core, atom.radius);
    for (int i = 0; i < count; i++) {
        const Atom point = Poisson::pointOn(&plan->core, &atom, plan->turns.data(), i, count);
        const auto buriesIt = [&](const Atom& other) { return Poisson::buries(&plan->core, other, point) != 0; };
        if (std::none_of(others.begin(), others.end(), buriesIt))
            points.push_back(point);
    }
}

void HostPoissonKernel::markCube(const Poisson::Cube& cube, const Atom& sphere, bool isGap, float* marks) const {
    for (int column = 0; column < cube.count[1] * cube.count[2]; column++)
        Poisson::markColumn(&plan->core, plan->levels.data(), &cube, column, &sphere, isGap, marks);
}

void HostPoissonKernel::markSpheres(const std::vector<Atom>& spheres, bool isGap, int firstX, int endX) {
    const Poisson::Core& core = plan->core;
    for (const Atom& sphere : spheres) {
        Poisson::Cube cube = Poisson::cubeAround(&core, sphere.position, Poisson::reachOf(&core, &sphere, isGap));
        const int end = std::min(cube.first[0] + cube.count[0], endX);
        cube.first[0] = std::max(cube.first[0], firstX);
        cube.count[0] = end - cube.first[0];
        if (cube.count[0] > 0)
            markCube(cube, sphere, isGap, isGap ? lattice.residuals : lattice.values);
    }
}

void HostPoissonKernel::markSurface(const PlacedAtoms& placed) {
    const Poisson::Core& core = plan->core;
    std::vector<std::vector<Atom>> exposed((placed.atoms.size() + AtomsPerTask - 1) / AtomsPerTask);
    forEach(exposed.size(), [&](std::size_t task) {
        std::vector<Atom> others;
        for (std::size_t i = task * AtomsPerTask; i < std::min((task + 1) * AtomsPerTask, placed.atoms.size()); i++) {
            listNeighbours(core, placed, i, others);
            findExposed(placed.atoms[i], others, exposed[task]);
        }
    });
    forEach(2, [&](std::size_t isGap) {
        std::fill_n(isGap != 0 ? lattice.residuals : lattice.values, plan->finestLength(),
                    Poisson::farthestMark(&core, static_cast<int>(isGap)));
    });
    forEachSlab(core.size[0], [&](int first, int end) {
        markSpheres(placed.atoms, false, first, end);
        for (const std::vector<Atom>& points : exposed)
            markSpheres(points, true, first, end);
    });
}

void HostPoissonKernel::placeSources(const PlacedAtoms& placed) {
    const std::size_t finest = plan->finestLength();
    const std::size_t nonlinear = plan->constants.isLinear != 0 ? 0 : finest;
    const std::array<std::pair<float*, std::size_t>, 6> arrays{{{lattice.values, finest},
                                                                {lattice.residuals, finest},
                                                                {lattice.sources, finest},
                                                                {lattice.solution, finest / 2},
                                                                {lattice.slopes, nonlinear},
                                                                {lattice.anchors, nonlinear}}};
    forEach(arrays.size(), [&](std::size_t i) { std::fill_n(arrays[i].first, arrays[i].second, 0.0F); });
    sums.assign(NumSums, 0);
    for (std::size_t i = 0; i < placed.atoms.size(); i++)
        for (int corner = 0; corner < 8; corner++)
            Poisson::spreadCharge(&lattice, &plan->core, plan->levels.data(), &placed.atoms[i], placed.sources[i],
                                  corner);
}

double HostPoissonKernel::stepPlane(const Poisson::Step& step, int x, float factor) {
    static constexpr auto loops = listLoops(std::make_integer_sequence<int, NUM_OPERATIONS>());
    return loops.at(step.operation)(lattice, plan->core, plan->levelsOf(step), step.color, x, factor);
}

void HostPoissonKernel::run(const std::vector<Poisson::Step>& steps) {
    std::vector<double> parts;
    for (const Poisson::Step& step : steps) {
        const Poisson::Level& level = plan->levels[step.level];
        const float factor = Poisson::factorOf(step, sums.data());
        parts.assign(level.size[0] - 2, 0);
        const auto doPlanes = [&](int first, int end) {
            for (int plane = first; plane < end; plane++)
                parts[plane] = stepPlane(step, plane + 1, factor);
        };
        if (Poisson::countTasks(&level, BOTH_COLORS) < NodesWorthThreads)
            doPlanes(0, static_cast<int>(parts.size()));
        else
            forEachSlab(static_cast<int>(parts.size()), doPlanes);
        if (Poisson::addsToSum(step) != 0)
            sums[step.sum] = std::accumulate(parts.begin(), parts.end(), 0.0);
    }
}

void HostPoissonKernel::addSolution(double weight, std::vector<double>& result) {
    const Poisson::GridPlacement grid = plan->placement;
    const Poisson::Level level = plan->levels[0];
    forEachSlab(grid.size[0], [&](int first, int end) {
        double* point = result.data() + static_cast<std::size_t>(first) * grid.size[1] * grid.size[2];
        for (int x = first; x < end; x++)
            for (int y = 0; y < grid.size[1]; y++)
                for (int z = 0; z < grid.size[2]; z++)
                    *point++ += weight * Poisson::solutionAt(&lattice, &level, &grid, x, y, z);
    });
}

}  // namespace PotMap
