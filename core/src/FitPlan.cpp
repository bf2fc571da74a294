#include "potmap/core/FitPlan.h"

#include <algorithm>
#include <limits>

namespace PotMap {
namespace {

/** Prim's algorithm. It orders the particles so that a parent comes before its children. */
void buildTree(FitPlan& plan, const std::vector<Vector3>& reference) {
    struct Node {
        Vector3 position;
        double distance2;
        int particle;
        int parent;
    };
    std::vector<Node> nodes;
    nodes.reserve(plan.particles.size());
    for (const int particle : plan.particles)
        nodes.push_back({reference[particle], std::numeric_limits<double>::max(), particle, -1});
    const int count = static_cast<int>(nodes.size());
    for (int joined = 0; joined + 1 < count; joined++) {
        int nearest = joined + 1;
        for (int i = joined + 1; i < count; i++) {
            const Vector3 d = difference(nodes[i].position, nodes[joined].position);
            const double distance2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
            if (distance2 < nodes[i].distance2) {
                nodes[i].distance2 = distance2;
                nodes[i].parent = joined;
            }
            if (nodes[i].distance2 < nodes[nearest].distance2)
                nearest = i;
        }
        plan.longestEdge = std::max(plan.longestEdge, std::sqrt(nodes[nearest].distance2));
        std::swap(nodes[joined + 1], nodes[nearest]);
    }
    for (int i = 0; i < count; i++) {
        plan.particles[i] = nodes[i].particle;
        plan.parents.push_back(nodes[i].parent);
    }
}

void weighEdges(FitPlan& plan, const std::vector<Vector3>& reference) {
    const Vector3 center = centroid(reference, plan.particles);
    for (const int particle : plan.particles) {
        const Vector3 d = difference(reference[particle], center);
        plan.weights.push_back({d[0], d[1], d[2], 1.0 / static_cast<double>(plan.particles.size())});
    }
    for (std::size_t i = plan.particles.size() - 1; i > 0; i--)
        for (int k = 0; k < 4; k++)
            plan.weights[plan.parents[i]][k] += plan.weights[i][k];
    plan.weights[0] = {0, 0, 0, 1};  // Exactly, since the root's edge can be long.
}

}  // namespace

FitPlan planFit(const Settings& settings) {
    FitPlan plan;
    if (settings.aligns()) {
        plan.particles = settings.alignedParticles;
        buildTree(plan, settings.referencePositions);
        weighEdges(plan, settings.referencePositions);
    } else if (settings.centers()) {
        plan.particles = settings.centeredParticles;
        for (int k = 0; k < 3; k++)
            plan.centeredAxes |= settings.centeredAxes[k] ? 1 << k : 0;
    }
    return plan;
}

bool areCollinear(const std::vector<Vector3>& positions, const std::vector<int>& chosen) {
    const Vector3 center = centroid(positions, chosen);
    Vector3 axis{};
    for (const int i : chosen)
        if (const Vector3 d = difference(positions[i], center); length(d) > length(axis))
            axis = d;
    // Coordinates from a file are rounded to 1e-4 nm, so a line is never quite straight.
    const double thickness = 2e-4 + 1e-3 * length(axis);
    return std::all_of(chosen.begin(), chosen.end(), [&](int i) {
        const Vector3 d = difference(positions[i], center);
        const Vector3 cross{d[1] * axis[2] - d[2] * axis[1], d[2] * axis[0] - d[0] * axis[2],
                            d[0] * axis[1] - d[1] * axis[0]};
        return length(cross) <= thickness * length(axis);
    });
}

Frame fixedFrame(const Box& box, const Vector3& origin) {
    std::array<double, 9> rows{};
    for (int i = 0; i < 9; i++)
        rows[i] = box[i / 3][i % 3];
    Frame frame{};
    initializeFrame(&frame, rows.data(), origin.data());
    return frame;
}

Vector3 groupCentroid(const Frame& frame, bool periodic, const std::vector<Vector3>& positions,
                      const std::vector<int>& group) {
    Vector3 guess{};
    if (periodic) {
        std::array<double, NUM_FIT_SUMS> phases{};
        for (const int i : group)
            addPhaseTerms(&frame, positions[i].data(), phases.data());
        circularMean(&frame, phases.data(), guess.data());
    }
    Vector3 result{};
    for (const int i : group)
        addCentroidTerms(&frame, periodic, positions[i].data(), guess.data(), 1.0 / static_cast<double>(group.size()),
                         result.data());
    return result;
}

void fitFrame(Frame& frame, const FitPlan& plan, bool periodic, const std::vector<Vector3>& positions,
              const Vector3& target) {
    if (plan.rotates()) {
        std::array<double, NUM_FIT_SUMS> sums{};
        for (std::size_t i = 0; i < plan.particles.size(); i++) {
            Vector3 edge = positions[plan.particles[i]];
            if (plan.parents[i] >= 0) {
                edge = difference(edge, positions[plan.particles[plan.parents[i]]]);
                if (periodic)
                    shortenDisplacement(&frame, edge.data());
            }
            addAlignmentTerms(edge.data(), plan.weights[i].data(), sums.data());
        }
        alignFrame(&frame, sums.data(), target.data());
    } else if (!plan.particles.empty()) {
        const Vector3 center = groupCentroid(frame, periodic, positions, plan.particles);
        centerFrame(&frame, periodic, center.data(), target.data(), plan.centeredAxes);
    }
}

}  // namespace PotMap
