#pragma once

#include <array>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/Portable.h"
#include "potmap/core/Settings.h"

namespace PotMap {

/**
 * The particles that the grid follows; none if it follows nothing.
 *
 * For alignment they are joined in the reference's minimum spanning tree. A position is the sum of the edges from
 * the root, and each edge is short, so taking its nearest image puts a split group together. Centroid and covariance
 * are linear in the positions, hence weighted sums over the edges, which can be added up in any order.
 */
struct FitPlan {
    std::vector<int> particles;
    /** Alignment: where each particle's parent stands in `particles`. The root, whose edge is its position, has -1. */
    std::vector<int> parents;
    /** Alignment: over each particle's subtree, the sum of the centred reference positions, and its share of all. */
    std::vector<std::array<double, 4>> weights;
    /** Alignment: the longest edge in the reference, in nm. */
    double longestEdge = 0;
    /** Centring: bit 1 << k is set if axis k is centred. */
    int centeredAxes = 0;

    bool rotates() const { return !parents.empty(); }
};

FitPlan planFit(const Settings& settings);

/** Whether the chosen positions lie on one line, so that they cannot fix a rotation. */
bool areCollinear(const std::vector<Vector3>& positions, const std::vector<int>& chosen);

Frame fixedFrame(const Box& box, const Vector3& origin);

/** The centroid of a group, put together if the boundary is periodic. */
Vector3 groupCentroid(const Frame& frame, bool periodic, const std::vector<Vector3>& positions,
                      const std::vector<int>& group);

/** Move a fixed frame so that the plan's particles are held at `target`. */
void fitFrame(Frame& frame, const FitPlan& plan, bool periodic, const std::vector<Vector3>& positions,
              const Vector3& target);

}  // namespace PotMap
