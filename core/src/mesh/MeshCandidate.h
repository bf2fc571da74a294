#pragma once

// What the planner's search weighs against each other, before any table is made.

#include <optional>
#include <vector>

#include "mesh/ErrorModel.h"
#include "potmap/core/mesh/MeshPlan.h"

namespace PotMap {

/**
 * Those of a split cell's coarse level. On a GPU, wider splines would make the sources contend for its few nodes. Where
 * they may be wider they allow fewer nodes, since a liquid's error is mostly that of spreading.
 */
inline Orders coarseCellOrders(const MeshRequest& request) {
    return {request.mayMixOrders ? 6 : 4, 4};
}

struct MeshCandidate {
    /** A level. Sizes are real numbers, since a candidate can be absurdly large. */
    struct Shape {
        Vector3 size{};
        std::optional<MeshLevel::Window> window;
        double step = 0;
        /** The distance at which the level's part of K has ended, in nm; 0 if it never does. */
        double range = 0;
        /** In free space, half the distance before `range` over which the cut-off 1/r falls to zero. */
        double edge = 0;

        double numNodes() const { return size[0] * size[1] * size[2]; }
    };

    int order = 4;
    Remainder remainder;
    std::optional<Shape> fine;
    std::optional<Shape> coarse;
    /** The coarse level carries Gaussian charges of this width, in nm. */
    double coarseSigma = 0;

    /** Whether a periodic sum is split into a fine window and a coarse cell. */
    bool isSplitCell() const { return coarse && !coarse->window; }
    Orders orders() const { return {order, order}; }
    Orders coarseOrders(const MeshRequest& request) const {
        return isSplitCell() ? coarseCellOrders(request) : orders();
    }
    double numNodes() const { return (fine ? fine->numNodes() : 0) + (coarse ? coarse->numNodes() : 0); }
};

/** Whether one mesh is the periodic cell. */
inline bool usesCell(const MeshRequest& request) {
    return request.box && (request.kernel.cutoff == 0 || request.layout.isCell);
}

/** The time of one sample, in units of adding the remainder to one point, with a penalty for a large mesh. */
double costOf(const MeshRequest& request, const MeshCandidate& candidate);

/** One plan, or two for a split cell. */
std::vector<MeshPlan> tabulate(const MeshRequest& request, const MeshCandidate& choice);

}  // namespace PotMap
