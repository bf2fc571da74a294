#include "fit/Assembly.h"

#include <algorithm>
#include <complex>
#include <limits>

namespace PotMap {
namespace {

/** In shortest periods: a longer bond is a restraint, which says nothing about images. */
constexpr double LongestBond = 0.25;
/** In shortest periods: a path along bonds gets a node once it is this long. */
constexpr double LongestPath = 0.125;

/** The search for a centre starts from this many places along each box vector. */
constexpr int NumStarts = 8;
/** A centre must be better than all distant ones by this factor, and the stored positions' mean gets it as a bonus. */
constexpr double ClearLead = 1.2;
/** A slab that nearly fills the box goes by its gap: this many times any other, and at least this share of the box. */
constexpr double ClearGap = 1.5;
constexpr double LeastGap = 0.06;

/** A k-d tree that finds each component's nearest point of another, for Boruvka's algorithm. */
class Linker {
public:
    Linker(const Pieces& pieces, const std::vector<Vector3>& positions)
        : positions(positions), pieceOf(pieces.pieceOf), leaders(allIndices(pieces.members.size())) {
        for (const std::vector<int>& members : pieces.members)
            points.insert(points.end(), members.begin(), members.end());
        build(0, static_cast<int>(points.size()));
    }

    std::vector<Edge> link() {
        std::vector<Edge> edges;
        while (edges.size() + 1 < leaders.size()) {
            label(0);
            std::vector<Candidate> best(leaders.size());
            for (const int point : points)
                search(0, point, componentOf(point), best[componentOf(point)]);
            for (const auto& [distance2, edge] : best)
                if (edge.first >= 0 && componentOf(edge.first) != componentOf(edge.second)) {
                    leaders[componentOf(edge.first)] = componentOf(edge.second);
                    edges.push_back(edge);
                }
        }
        return edges;
    }

private:
    static constexpr int LeafSize = 8;
    struct Node {
        Region bounds;
        int first, end;
        std::array<int, 2> children{-1, -1};
        /** -1 if its points are of several. */
        int component = -1;
    };
    struct Candidate {
        double distance2 = std::numeric_limits<double>::infinity();
        Edge edge{-1, -1};
    };

    int componentOf(int point) {
        int piece = pieceOf[point];
        while (leaders[piece] != piece)
            piece = leaders[piece] = leaders[leaders[piece]];
        return piece;
    }

    int build(int first, int end) {
        const int index = static_cast<int>(nodes.size());
        nodes.push_back({boundingRegion(positions, {points.begin() + first, points.begin() + end}), first, end});
        if (end - first > LeafSize) {
            const Vector3 extent = nodes[index].bounds.extent();
            const auto axis = std::max_element(extent.begin(), extent.end()) - extent.begin();
            const int middle = (first + end) / 2;
            std::nth_element(points.begin() + first, points.begin() + middle, points.begin() + end,
                             [&](int a, int b) { return positions[a][axis] < positions[b][axis]; });
            const std::array children{build(first, middle), build(middle, end)};
            nodes[index].children = children;
        }
        return index;
    }

    int label(int index) {
        Node& node = nodes[index];
        node.component = componentOf(points[node.first]);
        const bool isLeaf = node.children[0] < 0;
        for (int i = node.first; isLeaf && i < node.end; i++)
            node.component = componentOf(points[i]) == node.component ? node.component : -1;
        for (int side = 0; !isLeaf && side < 2; side++)
            node.component = label(node.children[side]) == node.component ? node.component : -1;
        return node.component;
    }

    static double gap2(const Region& region, const Vector3& point) {
        double sum = 0;
        for (int k = 0; k < 3; k++)
            sum += std::pow(point[k] - std::clamp(point[k], region.low[k], region.high[k]), 2);
        return sum;
    }

    void search(int index, int point, int component, Candidate& best) {
        const Node& node = nodes[index];
        const Vector3& position = positions[point];
        if (node.component == component || gap2(node.bounds, position) >= best.distance2)
            return;
        if (const auto [left, right] = node.children; left >= 0) {
            const bool leftFirst = gap2(nodes[left].bounds, position) <= gap2(nodes[right].bounds, position);
            search(leftFirst ? left : right, point, component, best);
            return search(leftFirst ? right : left, point, component, best);
        }
        for (int i = node.first; i < node.end; i++) {
            const double distance2 = gap2({positions[points[i]], positions[points[i]]}, position);
            if (distance2 < best.distance2 && componentOf(points[i]) != component)
                best = {distance2, {point, points[i]}};
        }
    }

    const std::vector<Vector3>& positions;
    const std::vector<int>& pieceOf;
    /** A union-find forest over the pieces. */
    std::vector<int> leaders;
    std::vector<int> points;
    std::vector<Node> nodes;
};

/** The part of a displacement's chosen image along the axes that matter to the rule. */
Vector3 relevantOffset(const Frame& frame, const FitRule& rule, Vector3 delta) {
    chooseImage(&frame, &rule, delta.data());
    for (int k = 0; k < 3; k++)
        delta[k] = axisMatters(&rule, k) ? delta[k] : 0;
    return delta;
}

/** Move a place to the mean of the points' images around it, and measure how far the outer ones then are. */
Center settle(const Frame& frame, const FitRule& rule, const std::vector<Vector3>& points, const Vector3& start) {
    const auto count = static_cast<double>(points.size());
    Center center{start, false, 0};
    for (const Vector3& point : points) {
        const Vector3 offset = relevantOffset(frame, rule, difference(point, start));
        for (int k = 0; k < 3; k++)
            center.position[k] += offset[k] / count;
    }
    // A high power looks at the outermost points without hanging on a single one.
    std::vector<Vector3> offsets;
    for (const Vector3& point : points) {
        double power = length(offsets.emplace_back(relevantOffset(frame, rule, difference(point, center.position))));
        for (int i = 0; i < 4; i++)
            power *= power;
        center.radius += power / count;
    }
    center.radius = std::pow(center.radius, 1.0 / 16);
    for (std::size_t k = 0; k < 3; k++)
        if (rule.usesBrick && rule.axes == 1 << k)
            center.gap = 1 - boundingRegion(offsets, allIndices(offsets.size())).extent()[k] / frame.cell[4 * k];
    return center;
}

}  // namespace

double shortestPeriod(const Box& box) {
    double shortest = box[0][0];
    for (int c = 0; c <= 2; c++)
        for (int b = c == 0 ? 1 : -2; b <= 2; b++) {
            const double x = std::remainder(b * box[1][0] + c * box[2][0], box[0][0]);
            shortest = std::min(shortest, length({x, b * box[1][1] + c * box[2][1], c * box[2][2]}));
        }
    return shortest;
}

Pieces findPieces(const std::vector<int>& group, const FirstSample& sample) {
    const std::size_t numParticles = sample.positions.size();
    const Frame frame = fixedFrame(sample.box, {});
    const double period = shortestPeriod(sample.box);
    std::vector<std::vector<int>> neighbours(numParticles);
    for (const auto& [a, b] : sample.bonds) {
        neighbours[a].push_back(b);
        neighbours[b].push_back(a);
    }

    Pieces pieces{{}, {}, std::vector(numParticles, -1), std::vector(numParticles, -1), sample.positions, {}};
    for (const int member : group) {
        if (pieces.pieceOf[member] < 0) {
            pieces.pieceOf[member] = static_cast<int>(pieces.members.size());
            pieces.members.emplace_back();
            pieces.atoms.push_back(member);
            for (std::size_t next = pieces.atoms.size() - 1; next < pieces.atoms.size(); next++) {
                const int from = pieces.atoms[next];
                for (const int to : neighbours[from]) {
                    Vector3 bond = difference(sample.positions[from], sample.positions[to]);
                    nearestImage(&frame, bond.data());
                    if (pieces.pieceOf[to] >= 0 || !(length(bond) <= LongestBond * period))
                        continue;
                    pieces.pieceOf[to] = pieces.pieceOf[member];
                    pieces.reachedFrom[to] = from;
                    pieces.whole[to] = difference(pieces.whole[from], bond);
                    pieces.atoms.push_back(to);
                }
            }
        }
        pieces.members[pieces.pieceOf[member]].push_back(member);
    }

    std::vector<bool> isMember(numParticles);
    for (const int member : group)
        isMember[member] = true;
    std::vector<bool> leadsToMember = isMember;
    for (auto atom = pieces.atoms.rbegin(); atom != pieces.atoms.rend(); ++atom)
        if (leadsToMember[*atom] && pieces.reachedFrom[*atom] >= 0)
            leadsToMember[pieces.reachedFrom[*atom]] = true;
    // Per atom, the last node on the path to it, and the length of the path from there.
    std::vector<std::pair<int, double>> paths(numParticles);
    for (const int atom : pieces.atoms) {
        paths[atom] = {atom, 0};
        const int from = pieces.reachedFrom[atom];
        if (from < 0 || !leadsToMember[atom])
            continue;
        const double distance = paths[from].second + length(difference(pieces.whole[atom], pieces.whole[from]));
        if (isMember[atom] || distance > LongestPath * period)
            pieces.edges.emplace_back(paths[from].first, atom);
        else
            paths[atom] = {paths[from].first, distance};
    }
    return pieces;
}

std::vector<Edge> linkPieces(const Pieces& pieces, const std::vector<Vector3>& positions) {
    return pieces.members.size() > 1 ? Linker(pieces, positions).link() : std::vector<Edge>();
}

Center findCenter(const Frame& frame, const FitRule& rule, const std::vector<Vector3>& points) {
    std::vector<Center> centers{settle(frame, rule, points, centroid(points, allIndices(points.size())))};
    for (int start = 0; start < NumStarts * NumStarts * NumStarts; start++) {
        Vector3 inCell;
        bool isNew = true;
        for (int k = 0, rest = start; k < 3; k++, rest /= NumStarts) {
            inCell[k] = static_cast<double>(rest % NumStarts) / NumStarts;
            isNew = isNew && (inCell[k] == 0 || axisMatters(&rule, k));
        }
        Vector3 position;
        multiplyTransposed(frame.cell, inCell.data(), position.data());
        if (isNew)
            centers.push_back(settle(frame, rule, points, position));
    }
    const Center closest =
        *std::min_element(centers.begin(), centers.end(), [](auto& a, auto& b) { return a.radius < b.radius; });
    const auto beats = [](const Center& a, const Center& b) {
        return ClearLead * a.radius < b.radius || (a.radius < b.radius && a.gap > std::max(LeastGap, ClearGap * b.gap));
    };
    Center best = beats(closest, centers[0]) ? closest : centers[0];
    best.isAmbiguous = std::any_of(centers.begin(), centers.end(), [&](const Center& other) {
        const double apart = length(relevantOffset(frame, rule, difference(other.position, best.position)));
        return !beats(best, other) && apart > best.radius / 2;
    });
    return best;
}

bool hasFirmMean(const Frame& frame, const FitRule& rule, const std::vector<Vector3>& points, double firmness) {
    std::array<std::complex<double>, 3> sums{};
    for (const Vector3& point : points) {
        Vector3 inCell;
        toCellCoordinates(&frame, point.data(), inCell.data());
        for (int k = 0; k < 3; k++)
            sums[k] += std::polar(1.0, 2 * Pi * inCell[k]);
    }
    for (int k = 0; k < 3; k++)
        if (axisMatters(&rule, k) && std::abs(sums[k]) < firmness * static_cast<double>(points.size()))
            return false;
    return true;
}

std::vector<int> thinOut(const std::vector<int>& items, std::size_t count) {
    if (items.size() <= count)
        return items;
    std::vector<int> kept;
    for (std::size_t i = 0; i < count; i++) {
        const std::size_t first = i * items.size() / count;
        kept.push_back(items[first + scramble(i + 1) % ((i + 1) * items.size() / count - first)]);
    }
    return kept;
}

std::vector<Vector3> positionsOf(const std::vector<int>& particles, const std::vector<Vector3>& positions) {
    std::vector<Vector3> chosen(particles.size());
    std::transform(particles.begin(), particles.end(), chosen.begin(), [&](int i) { return positions[i]; });
    return chosen;
}

}  // namespace PotMap
