// Makes a FitPlan from the first sample.

#include <algorithm>
#include <limits>

#include "fit/Assembly.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

/** The most particles that guide each sample's guess at the centre, and the search for the first one. */
constexpr std::size_t MaxGuides = 512;
constexpr std::size_t MaxSearched = 256;
/** Roots with so firm a circular mean lie close together, wherever the rest of their molecules is. */
constexpr double CompactRoots = 0.9;

// In shortest periods.
/** A reference without a wider gap is taken to be in one piece. */
constexpr double HarmlessGap = 0.1;
/** An edge this long is close to having another nearest image. */
constexpr double DoubtfulEdge = 0.45;
/** Fit particles that have moved this much further apart may as well have come round the box. */
constexpr double DoubtfulStretch = 0.25;
/** A reference that was put together, and then fits this badly, was not split by this box. */
constexpr double WorstRepair = 0.1;

/** How much longer than in the first sample a bond may be, in nm, once the reference is put together across it. */
constexpr double LooseSeam = 0.3;
/** A seam that is off by more, in nm, was made by a box of another size. */
constexpr double TightSeam = 0.03;

/** Nearest images, along all three axes. */
constexpr FitRule AnyDirection{0, true, 7, false, false};

/** List the particles of a forest so that a parent comes before its children, and weigh each subtree. */
template <class OwnWeights>
void growTrees(FitPlan& plan, const std::vector<int>& roots, const std::vector<Edge>& edges, std::size_t numParticles,
               const OwnWeights& ownWeights) {
    std::vector<std::vector<int>> neighbours(numParticles);
    for (const auto& [a, b] : edges) {
        neighbours[a].push_back(b);
        neighbours[b].push_back(a);
    }
    plan.particles = roots;
    plan.parents.assign(roots.size(), -1);
    for (std::size_t node = 0; node < plan.particles.size(); node++) {
        const int particle = plan.particles[node];
        plan.weights.push_back(ownWeights(particle));
        for (const int next : neighbours[particle])
            if (plan.parents[node] < 0 || next != plan.particles[plan.parents[node]]) {
                plan.particles.push_back(next);
                plan.parents.push_back(static_cast<int>(node));
            }
    }
    for (std::size_t node = plan.particles.size() - 1; node >= roots.size(); node--)
        for (int k = 0; k < 4; k++)
            plan.weights[plan.parents[node]][k] += plan.weights[node][k];
}

std::vector<double> sharesOf(const std::vector<int>& group, std::size_t numParticles) {
    std::vector<double> shares(numParticles);
    for (const int i : group)
        shares[i] = 1.0 / static_cast<double>(group.size());
    return shares;
}

FitPlan alignmentTree(const std::vector<int>& group, const std::vector<Edge>& edges, std::vector<Vector3> reference) {
    const std::vector<double> shares = sharesOf(group, reference.size());
    const Vector3 center = centroid(reference, group);
    FitPlan plan;
    growTrees(plan, {group[0]}, edges, reference.size(), [&](int particle) -> std::array<double, 4> {
        const Vector3 d = shares[particle] > 0 ? difference(reference[particle], center) : Vector3();
        return {d[0], d[1], d[2], shares[particle]};
    });
    plan.weights[0] = {0, 0, 0, 1};  // Exactly, since the root's edge can be long.
    plan.reference = std::move(reference);
    return plan;
}

/** A way to read the reference in a periodic box. */
struct Reading {
    FitPlan plan;
    /** The root mean square distance of the first sample from it, in nm. */
    double misfit = 0;

    /** If both fit alike, the one without a wide gap is the whole one. */
    double badness(double period) const {
        return plan.longestEdge < period / 2 ? misfit + plan.longestEdge / 4 : std::numeric_limits<double>::infinity();
    }
};

Reading readReference(const std::vector<int>& group, const Pieces& pieces, const FirstSample& sample,
                      const std::vector<Vector3>& reference) {
    std::vector<Edge> edges = linkPieces(pieces, reference);
    double longest = 0;
    for (const auto& [a, b] : edges)
        longest = std::max(longest, length(difference(reference[a], reference[b])));
    edges.insert(edges.end(), pieces.edges.begin(), pieces.edges.end());
    Reading reading{alignmentTree(group, edges, reference)};
    FitPlan& plan = reading.plan;
    const double period = shortestPeriod(sample.box);
    plan.longestEdge = longest;
    plan.rule.periodic = true;
    double bonded = 0;
    for (const auto& [a, b] : pieces.edges)
        bonded = std::max(bonded, length(difference(pieces.whole[a], pieces.whole[b])));
    const double stretched = std::max(longest, bonded) + DoubtfulStretch * period;
    plan.rule.doubtfulEdge = std::max(longest + TightSeam, std::min(DoubtfulEdge * period, stretched));

    const Frame unturned = fixedFrame(sample.box, {});
    Frame frame = unturned;
    plan.fit(frame, sample.positions, centroid(reference, group));
    std::vector<Vector3> whole = sample.positions;
    for (std::size_t node = 1; node < plan.particles.size(); node++) {
        const int parent = plan.particles[plan.parents[node]];
        Vector3 edge = difference(sample.positions[parent], sample.positions[plan.particles[node]]);
        nearestImage(&unturned, edge.data());
        whole[plan.particles[node]] = difference(whole[parent], edge);
    }
    for (const int i : group) {
        Vector3 fitted;
        toGridFrame(&frame, whole[i].data(), fitted.data());
        reading.misfit += std::pow(length(difference(fitted, reference[i])), 2) / static_cast<double>(group.size());
    }
    reading.misfit = std::sqrt(reading.misfit);
    return reading;
}

/** Undo the lattice translations that break bonds in the reference. Returns how far the worst seam is then off. */
double mendBonds(const Pieces& pieces, const Frame& frame, std::vector<Vector3>& reference) {
    const std::vector<Vector3> given = reference;
    double worst = 0;
    for (const int atom : pieces.atoms) {
        const int from = pieces.reachedFrom[atom];
        if (from < 0)
            continue;
        const Vector3 stored = difference(given[from], given[atom]);
        Vector3 bond = stored;
        nearestImage(&frame, bond.data());
        const double stretch = length(bond) - length(difference(pieces.whole[from], pieces.whole[atom]));
        const bool isBroken = bond != stored && stretch < LooseSeam;
        if (isBroken || reference[from] != given[from])
            reference[atom] = difference(reference[from], isBroken ? bond : stored);
        worst = std::max(worst, isBroken ? std::abs(stretch) : 0);
    }
    return worst;
}

/** Move whole pieces of the reference to their images around one centre. The first stays where it is. */
void gatherPieces(const std::vector<int>& group, const Pieces& pieces, const Frame& frame,
                  std::vector<Vector3>& reference) {
    const Vector3 center =
        findCenter(frame, AnyDirection, positionsOf(thinOut(group, MaxSearched), reference)).position;
    std::vector<Vector3> translations;
    for (const std::vector<int>& members : pieces.members) {
        const Vector3 offset = difference(centroid(reference, members), center);
        Vector3 nearest = offset;
        nearestImage(&frame, nearest.data());
        translations.push_back(difference(offset, nearest));
    }
    for (const int atom : pieces.atoms)
        reference[atom] = difference(reference[atom], difference(translations[pieces.pieceOf[atom]], translations[0]));
}

FitPlan planAlignment(const Settings& settings, const FirstSample& sample) {
    const std::vector<int>& group = settings.alignedParticles;
    const std::vector<Vector3>& given = settings.referencePositions;
    if (!sample.periodic) {
        std::vector<Edge> star;
        for (std::size_t i = 1; i < group.size(); i++)
            star.emplace_back(group[0], group[i]);
        return alignmentTree(group, star, given);
    }

    // The reference may have been wrapped into the box, or be whole in a frame of its own. The first sample tells.
    const Pieces pieces = findPieces(group, sample);
    const Frame frame = fixedFrame(sample.box, {});
    const double period = shortestPeriod(sample.box);
    Reading best = readReference(group, pieces, sample, given);
    std::vector<Vector3> mended = given;
    const double seam = mendBonds(pieces, frame, mended);
    const auto consider = [&](double bonus) {
        Reading reading = readReference(group, pieces, sample, mended);
        if (reading.misfit > WorstRepair * period || !(reading.badness(period) < best.badness(period) + bonus))
            return;
        best = std::move(reading);
        if (seam > TightSeam)
            best.plan.warnings.push_back(
                text("the reference is split across a box of another size, and putting it together leaves a bond ",
                     seam, " nm off; give a reference that is in one piece"));
    };
    // Mending particles beside the fit changes nothing in it, but does put the automatic grid right.
    constexpr double rounding = 1e-6;
    if (mended != given)
        consider(rounding);
    if (best.plan.longestEdge > HarmlessGap * period) {
        gatherPieces(group, pieces, frame, mended);
        consider(-rounding);
    }
    best.plan.checkBox(sample.box);
    return std::move(best.plan);
}

int mostCentral(const std::vector<int>& members, const std::vector<Vector3>& positions) {
    const Vector3 center = centroid(positions, members);
    return *std::min_element(members.begin(), members.end(), [&](int a, int b) {
        return length(difference(positions[a], center)) < length(difference(positions[b], center));
    });
}

/** Choose how images are taken, the particles that guide the guess, and their offsets in the first sample. */
void addGuides(FitPlan& plan, const std::vector<int>& roots, const Pieces& pieces, const FirstSample& sample) {
    const Frame frame = fixedFrame(sample.box, {});
    FitRule& rule = plan.rule;
    const auto searched = [&](const std::vector<int>& atoms) {
        return positionsOf(thinOut(atoms, MaxSearched), sample.positions);
    };
    // In a skewed box, a compact group lies within the nearest images of its centre, but a slab only within a brick.
    const bool isSkewed = sample.box[1][0] != 0 || sample.box[2][0] != 0 || sample.box[2][1] != 0;
    rule.usesBrick = !isSkewed;
    if (isSkewed && rule.axes != 7) {
        const Center center = findCenter(frame, AnyDirection, searched(pieces.atoms));
        rule.usesBrick = center.isAmbiguous || center.radius > shortestPeriod(sample.box) / 2;
    }
    // Whole lipids show which side of their head groups the bilayer is on.
    const bool areRootsEnough = hasFirmMean(frame, rule, positionsOf(roots, sample.positions), CompactRoots);
    const std::vector<int> guides = thinOut(areRootsEnough ? roots : pieces.atoms, MaxGuides);

    std::vector<int> nodeOf(sample.positions.size(), -1);
    for (std::size_t node = 0; node < plan.particles.size(); node++)
        nodeOf[plan.particles[node]] = static_cast<int>(node);
    for (const int guide : guides) {
        if (nodeOf[guide] < 0) {
            nodeOf[guide] = static_cast<int>(plan.particles.size());
            plan.particles.push_back(guide);
            plan.parents.push_back(-1);
            plan.weights.push_back({});
        }
        plan.weights[nodeOf[guide]][0] = 1.0 / static_cast<double>(guides.size());
    }
    rule.hasGuides = true;
    plan.offsets.resize(plan.particles.size());
    if (hasFirmMean(frame, rule, positionsOf(guides, sample.positions), FIRM_MEAN))
        return;

    const Center center = findCenter(frame, rule, searched(guides));
    for (const int guide : guides)
        toCellCoordinates(&frame, difference(sample.positions[guide], center.position).data(),
                          plan.offsets[nodeOf[guide]].data());
    if (center.isAmbiguous)
        plan.warnings.emplace_back(
            "the centroid of the centred group is ill-defined: in the first sample the group could be put together in "
            "more than one way. The first choice is kept. Centre on whole molecules, and a membrane along its normal "
            "alone");
}

FitPlan planCentering(const Settings& settings, const FirstSample& sample) {
    const std::vector<int>& group = settings.centeredParticles;
    const std::vector<double> shares = sharesOf(group, sample.positions.size());
    const auto ownWeights = [&](int particle) { return std::array<double, 4>{0, 0, 0, shares[particle]}; };
    FitPlan plan;
    plan.rule.periodic = sample.periodic;
    for (int k = 0; k < 3; k++)
        plan.rule.axes |= settings.centeredAxes[k] ? 1 << k : 0;
    if (!sample.periodic) {
        growTrees(plan, group, {}, shares.size(), ownWeights);
        return plan;
    }
    const Pieces pieces = findPieces(group, sample);
    std::vector<int> roots;
    roots.reserve(pieces.members.size());
    for (const std::vector<int>& members : pieces.members)
        roots.push_back(mostCentral(members, pieces.whole));
    growTrees(plan, roots, pieces.edges, shares.size(), ownWeights);
    plan.rule.usesBrick = true;
    if (roots.size() > 1) {
        addGuides(plan, roots, pieces, sample);
        Frame frame = fixedFrame(sample.box, {});
        plan.fit(frame, sample.positions, {});  // This leaves the offsets from the centroid.
    }
    return plan;
}

}  // namespace

FitPlan planFit(const Settings& settings, const FirstSample& sample) {
    if (settings.aligns())
        return planAlignment(settings, sample);
    return settings.centers() ? planCentering(settings, sample) : FitPlan();
}

}  // namespace PotMap
