#include "potmap/core/poisson/Solute.h"

#include <algorithm>
#include <limits>

#include "fit/Assembly.h"

namespace PotMap {
namespace {

/** A longer bond, in nm, is a restraint. */
constexpr double LongestBond = 1;
/** Only so many of the largest pieces can be another's neighbour, since the search takes their square in time. */
constexpr std::size_t MostOrdered = 1000;

Vector3 nearestOffset(const Frame& frame, const Vector3& from, const Vector3& to) {
    Vector3 offset = difference(to, from);
    nearestImage(&frame, offset.data());
    return offset;
}

Vector3 sum(const Vector3& a, const Vector3& b) {
    return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}

}  // namespace

Solute::Solute(std::vector<int> particles, const FirstSample& sample, const FitPlan& fit)
    : particles(std::move(particles)) {
    if (!sample.periodic)
        return;
    findPieces(sample);
    orderPieces(sample);
    if (fit.rotates())
        anchorPieces(fit);
}

void Solute::findPieces(const FirstSample& sample) {
    const int count = static_cast<int>(particles.size());
    const Frame frame = fixedFrame(sample.box, {});
    const double longest = std::min(LongestBond, shortestPeriod(sample.box) / 4);
    std::vector<int> placeOf(sample.positions.size(), -1);
    for (int i = 0; i < count; i++)
        placeOf[particles[i]] = i;
    std::vector<std::vector<int>> bonded(count);
    const auto bind = [&](int a, int b) {
        if (length(nearestOffset(frame, sample.positions[particles[a]], sample.positions[particles[b]])) > longest)
            return;
        bonded[a].push_back(b);
        bonded[b].push_back(a);
    };
    for (const auto& [a, b] : sample.bonds)
        if (placeOf[a] >= 0 && placeOf[b] >= 0)
            bind(placeOf[a], placeOf[b]);
    // Where the System knows no bonds, atoms that follow each other are close.
    std::vector<bool> isLoose(count);
    std::transform(bonded.begin(), bonded.end(), isLoose.begin(), [](const auto& list) { return list.empty(); });
    for (int i = 1; i < count; i++)
        if (isLoose[i - 1] && isLoose[i])
            bind(i - 1, i);

    std::vector<bool> isReached(count);
    for (int root = 0; root < count; root++) {
        if (isReached[root])
            continue;
        isReached[root] = true;
        Piece& piece = pieces.emplace_back(Piece{{root}, {root}});
        for (std::size_t next = 0; next < piece.members.size(); next++)
            for (const int other : bonded[piece.members[next]])
                if (!isReached[other]) {
                    isReached[other] = true;
                    piece.parents.push_back(piece.members[next]);
                    piece.members.push_back(other);
                }
    }
}

/** Grow a tree from the largest piece. None hangs on a much smaller one, which might drift away. */
void Solute::orderPieces(const FirstSample& sample) {
    std::stable_sort(pieces.begin(), pieces.end(),
                     [](const Piece& a, const Piece& b) { return a.members.size() > b.members.size(); });
    const std::size_t count = std::min(pieces.size(), MostOrdered);
    const Frame frame = fixedFrame(sample.box, {});
    std::vector<Vector3> own = positionsOf(particles, sample.positions);
    std::vector<Vector3> centers(count);
    for (std::size_t i = 0; i < count; i++)
        centers[i] = mend(pieces[i], frame, own);

    std::vector<double> distances(count, std::numeric_limits<double>::infinity());
    for (std::size_t placed = 1; placed < count; placed++) {
        std::size_t largest = 0;
        for (std::size_t i = placed; i < count; i++) {
            largest = std::max(largest, pieces[i].members.size());
            const double distance = length(nearestOffset(frame, centers[placed - 1], centers[i]));
            if (distance < distances[i]) {
                distances[i] = distance;
                pieces[i].neighbour = placed - 1;
            }
        }
        std::size_t next = count;
        for (std::size_t i = placed; i < count; i++)
            if (2 * pieces[i].members.size() >= largest && (next == count || distances[i] < distances[next]))
                next = i;
        std::swap(pieces[placed], pieces[next]);
        std::swap(centers[placed], centers[next]);
        std::swap(distances[placed], distances[next]);
    }
}

std::vector<double> Solute::select(const std::vector<double>& items) const {
    std::vector<double> own(particles.size());
    std::transform(particles.begin(), particles.end(), own.begin(), [&](int i) { return items[i]; });
    return own;
}

Vector3 Solute::mend(const Piece& piece, const Frame& frame, std::vector<Vector3>& own) {
    for (std::size_t i = 1; i < piece.members.size(); i++) {
        const Vector3& parent = own[piece.parents[i]];
        own[piece.members[i]] = sum(parent, nearestOffset(frame, parent, own[piece.members[i]]));
    }
    return centroid(own, piece.members);
}

void Solute::anchorPieces(const FitPlan& fit) {
    std::vector<bool> isFitted(fit.reference.size());
    for (const int particle : fit.particles)
        isFitted[particle] = true;
    const std::vector<Vector3> reference = positionsOf(particles, fit.reference);
    for (Piece& piece : pieces)
        if (std::any_of(piece.members.begin(), piece.members.end(), [&](int i) { return isFitted[particles[i]]; }))
            piece.anchor = centroid(reference, piece.members);
}

std::vector<Vector3> Solute::place(const std::vector<Vector3>& positions, const Box& box, const Frame& frame,
                                   const Vector3& origin, const std::optional<Vector3>& home) const {
    const Frame cell = fixedFrame(box, {});
    const auto toBox = [&](const Vector3& inMap) {
        const Vector3 turned = difference(difference(inMap, origin), {frame.shift[0], frame.shift[1], frame.shift[2]});
        Vector3 inBox;
        multiplyTransposed(frame.rotation, turned.data(), inBox.data());
        return inBox;
    };
    std::vector<Vector3> own = positionsOf(particles, positions);
    std::vector<Vector3> centers;
    for (const Piece& piece : pieces) {
        const Vector3 stored = mend(piece, cell, own);
        Vector3 beside = home ? toBox(*home) : stored;
        if (piece.anchor)
            beside = toBox(*piece.anchor);
        else if (!centers.empty())
            beside = centers[piece.neighbour];
        centers.push_back(sum(beside, nearestOffset(cell, beside, stored)));
        const Vector3 shift = difference(centers.back(), stored);
        for (const int member : piece.members)
            own[member] = sum(own[member], shift);
    }
    for (Vector3& position : own)
        toGridFrame(&frame, Vector3(position).data(), position.data());
    return own;
}

Region boundSpheres(const std::vector<Vector3>& centers, const std::vector<double>& radii) {
    Region region{centers[0], centers[0]};
    for (std::size_t i = 0; i < centers.size(); i++)
        for (int k = 0; k < 3; k++) {
            region.low[k] = std::min(region.low[k], centers[i][k] - radii[i]);
            region.high[k] = std::max(region.high[k], centers[i][k] + radii[i]);
        }
    return region;
}

}  // namespace PotMap
