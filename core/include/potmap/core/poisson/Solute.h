#pragma once

#include <optional>
#include <vector>

#include "potmap/core/fit/FitPlan.h"

namespace PotMap {

/** Particles that are joined into one molecule, whichever periodic images they are stored in. */
class Solute {
public:
    /** The sample shows which of them lie together. A molecule that the fit aligns stays where the reference has it. */
    Solute(std::vector<int> particles, const FirstSample& sample, const FitPlan& fit);

    const std::vector<int>& getParticles() const { return particles; }
    /** Its particles' items of a list for the whole System. */
    std::vector<double> select(const std::vector<double>& items) const;

    /**
     * The positions of its particles, in their order and in the coordinates of a frame.
     *
     * @param positions  one for each particle of the System
     * @param origin     of the frame's grid
     * @param home       unless the fit says otherwise, the largest molecule takes the image nearest to this place in
     *                   the map, or else the image that it is stored in
     */
    std::vector<Vector3> place(const std::vector<Vector3>& positions, const Box& box, const Frame& frame,
                               const Vector3& origin, const std::optional<Vector3>& home) const;

private:
    /** Particles that bonds hold together, as places in `particles`. */
    struct Piece {
        std::vector<int> members;
        /** For each member, an earlier one that is close to it; the first has itself. */
        std::vector<int> parents;
        /** An earlier piece, to which it takes the nearest image; the first has itself. */
        std::size_t neighbour = 0;
        /** In the place of that: its centroid in the fit's reference. */
        std::optional<Vector3> anchor = std::nullopt;
    };

    void findPieces(const FirstSample& sample);
    void orderPieces(const FirstSample& sample);
    void anchorPieces(const FitPlan& fit);
    /** Make a piece whole, and return its centroid. */
    static Vector3 mend(const Piece& piece, const Frame& frame, std::vector<Vector3>& own);

    std::vector<int> particles;
    /** None if the boundary is open. */
    std::vector<Piece> pieces;
};

/** The smallest region that holds these spheres. */
Region boundSpheres(const std::vector<Vector3>& centers, const std::vector<double>& radii);

}  // namespace PotMap
