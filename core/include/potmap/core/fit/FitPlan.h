#pragma once

#include <array>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "potmap/core/Record.h"
#include "potmap/core/Sources.h"
#include "potmap/core/settings/Settings.h"

namespace PotMap {

using Edge = std::pair<int, int>;

/** The state of the System at the first sample. */
struct FirstSample {
    const std::vector<Vector3>& positions;
    const std::vector<std::vector<int>>& molecules;
    /** Constraints and virtual sites count too. */
    const std::vector<Edge>& bonds;
    Box box;
    bool periodic;
};

/**
 * The particles that the grid follows; none if it follows nothing.
 *
 * They are joined in trees, along the bonds where there are any. A position is the sum of the edges from its root, and
 * each edge is short, so taking its nearest image puts a split molecule together. Centroid and covariance are linear
 * in the positions, hence weighted sums over the edges, which can be added up in any order. Alignment has one tree.
 * Centring has one for each molecule, and takes their roots in the images nearest to a guess at the centre.
 */
struct FitPlan {
    /** The group, and particles that only lie on the way between its members or guide the guess. */
    std::vector<int> particles;
    /** Where each particle's parent stands in `particles`. A root, whose edge is its position, has -1. */
    std::vector<int> parents;
    /**
     * The last is the share of the group in the particle's subtree. For alignment the others are the sum of the
     * subtree's centred reference positions. For centring the first is the particle's weight as a guide.
     */
    std::vector<std::array<double, 4>> weights;
    /** Centring: each guide's cell coordinates, less those of the centroid, in the previous sample. */
    std::vector<Vector3> offsets;
    FitRule rule{};
    /** Alignment: the reference position of every particle, with the fitted molecules in one piece. */
    std::vector<Vector3> reference;
    /** Alignment: the longest edge in the reference, in nm. */
    double longestEdge = 0;
    /** What the first sample showed to be uncertain. */
    std::vector<std::string> warnings;

    bool rotates() const { return !reference.empty(); }

    /** Throw std::invalid_argument if this box is too small to tell the images of an edge apart. */
    void checkBox(const Box& box) const;

    /** Move a fixed frame so that the group is held at `target`, and return whether that is in doubt. */
    bool fit(Frame& frame, const std::vector<Vector3>& positions, const Vector3& target);

    /** Centring: the group's centroid, in any of its images. */
    Vector3 findCentroid(const Box& box, const std::vector<Vector3>& positions) const;

    void save(Record& record) const;
    /** Nothing if the record holds none. */
    static std::optional<FitPlan> restore(Record& record, int numParticles);
};

/** Throws std::invalid_argument if the group cannot be followed. */
FitPlan planFit(const Settings& settings, const FirstSample& sample);

/** Whether the chosen positions lie on one line, so that they cannot fix a rotation. */
bool areCollinear(const std::vector<Vector3>& positions, const std::vector<int>& chosen);

}  // namespace PotMap
