#include "potmap/host/MultipoleSum.h"

#include <algorithm>

#include "potmap/host/NearPoints.h"

namespace PotMap {
namespace {

/** Below the first of the table's steps, a remainder is too steep for cubics. */
constexpr int NumSteps = 4096;
constexpr int FirstStep = NumSteps / 32;

/** The weights of the nodes along one axis, and their first and second derivatives by the coordinate in nodes. */
template <int Order>
struct Splines {
    explicit Splines(double fraction) {
        std::array<double, Order + 2> lowest{};
        splineWeights(Order - 2, fraction, &lowest[2]);
        std::array<double, Order + 1> lower{};
        for (int i = 0; i < Order - 1; i++)
            lower[i + 1] = ((fraction + (Order - 2 - i)) * lowest[i + 1] + (i + 1 - fraction) * lowest[i + 2]) *
                           (1.0 / (Order - 2));
        for (int i = 0; i < Order; i++) {
            value[i] =
                ((fraction + (Order - 1 - i)) * lower[i] + (i + 1 - fraction) * lower[i + 1]) * (1.0 / (Order - 1));
            slope[i] = lower[i] - lower[i + 1];
            curve[i] = lowest[i] - 2 * lowest[i + 1] + lowest[i + 2];
        }
    }

    std::array<double, Order> value, slope, curve;
};

int wrap(int node, int size) {
    return node < size ? node : node - size;
}

/** Spread the sources on the view's planes from `first` up to `end`. Axes are numbered in the view's order. */
template <int Order>
void spread(const SampleOf<Multipole>& sample, const MeshLevel& level, const MeshView& view, int first, int end) {
    const std::array<double, 9> reciprocal = reciprocalRows(level, sample.frame);
    Index3 size;
    std::array<double, 9> toNodes{};
    for (int k = 0; k < 3; k++) {
        size[k] = level.size[view.axes[k]];
        for (int j = 0; j < 3; j++)
            toNodes[3 * k + j] = size[k] * reciprocal[3 * view.axes[k] + j];
    }
    for (const Multipole& source : level.window ? sample.images : sample.inCell) {
        if (level.window && !level.window->region.contains(source.position))
            continue;
        Index3 node;
        Vector3 fraction;
        const auto locate = [&](int k) {
            const int axis = view.axes[k];
            const double periods = source.position[axis] * (level.window ? reciprocal[4 * axis] : 1);
            // A window's region is within one period of the origin.
            const double coordinate = (periods + 1) * size[k];
            node[k] = static_cast<int>(coordinate);
            fraction[k] = coordinate - node[k];
            node[k] = wrap(wrap(node[k], size[k]), size[k]);
        };
        locate(0);
        if (!(node[0] < end && node[0] + Order > first) && node[0] + Order - size[0] <= first)
            continue;
        locate(1);
        locate(2);
        const auto [d, q] = source.moments.transformed(toNodes.data());
        const Splines<Order> a(fraction[0]), b(fraction[1]), c(fraction[2]);
        for (int i = 0; i < Order; i++) {
            const int plane = wrap(node[0] + i, size[0]);
            if (plane < first || plane >= end)
                continue;
            // The rows that the second axis's weight, its slope and its curvature multiply.
            const double plain = source.charge * a.value[i] + d[0] * a.slope[i] + q[0] * a.curve[i];
            const double alongB = d[1] * a.value[i] + 2 * q[1] * a.slope[i];
            const double alongC = d[2] * a.value[i] + 2 * q[2] * a.slope[i];
            std::array<double, Order> byValue, bySlope, byCurve;
            for (int k = 0; k < Order; k++) {
                byValue[k] = plain * c.value[k] + alongC * c.slope[k] + q[8] * a.value[i] * c.curve[k];
                bySlope[k] = alongB * c.value[k] + 2 * q[5] * a.value[i] * c.slope[k];
                byCurve[k] = q[4] * a.value[i] * c.value[k];
            }
            for (int j = 0; j < Order; j++) {
                double* row = view.values + plane * view.planeLength + wrap(node[1] + j, size[1]) * view.rowLength;
                const auto term = [&](int k) {
                    return b.value[j] * byValue[k] + b.slope[j] * bySlope[k] + b.curve[j] * byCurve[k];
                };
                if (node[2] + Order <= size[2])
                    for (int k = 0; k < Order; k++)
                        row[node[2] + k] += term(k);
                else
                    for (int k = 0; k < Order; k++)
                        row[wrap(node[2] + k, size[2])] += term(k);
            }
        }
    }
}

}  // namespace

MultipoleSum::MultipoleSum(const SumPlan& plan, const SumPlan::Layer& layer) : HostSum(plan, layer) {
    const double radius = plan.mesh->remainder.radius;
    table.resize(radius > 0 ? NumSteps + 3 : 0);
    for (std::size_t i = FirstStep; i < table.size(); i++)
        table[i] = remainderTerms(static_cast<double>(i - 1) * radius * radius / NumSteps);
}

std::size_t MultipoleSum::memory() const {
    return memoryOf(sample.images) + memoryOf(sample.inCell) + memoryOf(sample.strays) + memoryOf(table);
}

RadialTerms MultipoleSum::remainderTerms(double r2) const {
    const PairKernel& carried = *plan.mesh->carried;
    return plan.mesh->levels.empty() ? radialTerms(carried, r2) : nearTerms(plan.kernel, carried, r2);
}

void MultipoleSum::place(const HostFrame& frame) {
    sample.list(plan, layer, frame, [&](int particle, Multipole& source) {
        source.charge = strengthOf(frame, particle);
        source.moments = frame.moments[particle].transformed(frame.frame.rotation, frame.weight);
        return frame.weight != 0;
    });
}

double MultipoleSum::accumulate(const HostFrame& /*frame*/, double* values) {
    const MeshPlan& mesh = *plan.mesh;
    for (std::size_t i = 0; i < mesh.levels.size(); i++) {
        const MeshView view = viewOf(i);
        forEachSlab(mesh.levels[i].size[view.axes[0]], [&](int first, int end) {
            (mesh.order == 6 ? spread<6> : spread<8>)(sample, mesh.levels[i], view, first, end);
        });
    }
    if (!table.empty() || !sample.strays.empty())
        forEachSlab(sample.grid.size[0], [&](int first, int end) {
            addRemainders(first, end, values);
            addStrays(first, end, values);
        });
    return 0;
}

void MultipoleSum::addRemainders(int first, int end, double* values) const {
    const Grid& grid = sample.grid;
    const double radius = plan.mesh->remainder.radius;
    for (std::size_t s = 0; radius > 0 && s < sample.images.size(); s++) {
        const Multipole& source = sample.images[s];
        const double stepsPerArea = NumSteps / (radius * radius);
        const Span planes = pointsNear(grid, 0, source.position[0], radius);
        for (int x = std::max(first, planes.first); x < std::min(end, planes.end); x++)
            forEachPointNear(grid, x, source.position, radius, [&](int y, int z, double r2) {
                const double steps = r2 * stepsPerArea;
                const int i = std::min(static_cast<int>(steps), NumSteps - 1);
                RadialTerms terms = i < FirstStep ? remainderTerms(r2) : RadialTerms();
                for (int n = 0; n < 3 && i >= FirstStep; n++)
                    terms[n] =
                        interpolateCubic(steps - i, table[i][n], table[i + 1][n], table[i + 2][n], table[i + 3][n]);
                values[grid.index(x, y, z)] +=
                    potentialOf(source, difference(grid.offsetOf(x, y, z), source.position), terms);
            });
    }
}

void MultipoleSum::addStrays(int first, int end, double* values) const {
    const Grid& grid = sample.grid;
    for (const Multipole& stray : sample.strays)
        for (int x = first; x < end; x++)
            for (int y = 0; y < grid.size[1]; y++)
                for (int z = 0; z < grid.size[2]; z++) {
                    const Vector3 d = difference(grid.offsetOf(x, y, z), stray.position);
                    if (const double r2 = dot(d, d); r2 < FarthestSquared)
                        values[grid.index(x, y, z)] += potentialOf(stray, d, radialTerms(plan.kernel, r2));
                }
}

}  // namespace PotMap
