#pragma once

// Putting a group together whichever periodic images its particles are stored in.

#include <vector>

#include "potmap/core/fit/FitPlan.h"

namespace PotMap {

/** The length of the lattice's shortest translation, in nm. */
double shortestPeriod(const Box& box);

/** The molecules that hold a group, as far as short bonds join them. */
struct Pieces {
    /** Per piece, the group's particles in it. */
    std::vector<std::vector<int>> members;
    /** All the pieces' particles, each after the one that it is reached from. */
    std::vector<int> atoms;
    /** Per particle of the System, its piece and the particle that it is reached from; -1 if there is none. */
    std::vector<int> pieceOf, reachedFrom;
    /** The positions, with each piece whole. */
    std::vector<Vector3> whole;
    /** They join each piece's members, by way of as few other particles as keeps them well under half a period. */
    std::vector<Edge> edges;
};

Pieces findPieces(const std::vector<int>& group, const FirstSample& sample);

/** The shortest edges that join the pieces' members into one tree. It takes time in proportion to n log n. */
std::vector<Edge> linkPieces(const Pieces& pieces, const std::vector<Vector3>& positions);

struct Center {
    Vector3 position;
    /** Whether a place far from it would do nearly as well. */
    bool isAmbiguous;
    /** How far the outermost points are from it, along the axes that count, in nm. */
    double radius;
    /** If one axis alone counts, the share of the box that lies empty between the points' images; else 0. */
    double gap = 0;
};

/** The place around which the points' nearest images lie closest, along the axes and by the rule given. */
Center findCenter(const Frame& frame, const FitRule& rule, const std::vector<Vector3>& points);

/** Whether the points' circular mean is firm, by this much, along each box vector that matters to the rule. */
bool hasFirmMean(const Frame& frame, const FitRule& rule, const std::vector<Vector3>& points, double firmness);

/** At most `count` of the items, spread evenly and in step with no period of theirs. */
std::vector<int> thinOut(const std::vector<int>& items, std::size_t count);

std::vector<Vector3> positionsOf(const std::vector<int>& particles, const std::vector<Vector3>& positions);

}  // namespace PotMap
