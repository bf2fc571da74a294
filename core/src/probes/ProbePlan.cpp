#include "potmap/core/probes/ProbePlan.h"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "mesh/Transforms.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

constexpr double Never = std::numeric_limits<double>::infinity();

/** The relative error of the sum over pairs stays below this many times the Gaussians at the cutoffs. */
constexpr double PairErrorFactor = 3;
/** What a new plan adds to the decay, so that a barostat seldom needs another. */
constexpr double DecaySlack = 1.03;
/** A device unrolls the loops over these, and keeps the waves in local memory. */
constexpr double MaxImages = 400, MaxWaves = 800;
/** Arithmetic operations of one pair: for each image, for each wave, and for the rest. */
constexpr double ImageCost = 35, WaveCost = 4, PairCost = 100;

/** The typical field at a site, in units of the typical charge over the squared spacing of the particles. */
constexpr double TypicalField = 0.7;
/** The share of the tolerance that each of the mesh algorithm's two errors may take; they add in quadrature. */
constexpr double ErrorShare = 0.5;
/** The strain of the box that a mesh stands. */
constexpr double MeshBoxChange = 0.02;
/** With these, no site meets a row of bins from both sides, even in such a changed box. */
constexpr double MaxCutoffPerWidth = 0.27, RowWidthPerCutoff = 0.6;
constexpr double BinLengthPerCutoff = 0.125;
constexpr double MaxMeshNodes = 1e9;

/**
 * The field that splines of one order alias, in units of the typical charge times sqrt(density alpha), is
 * error (step alpha / 0.4)^power. This fits the integral over the aliased spectrum of uncorrelated charges.
 */
struct Aliasing {
    int order;
    double error, power;
};
constexpr std::array<Aliasing, 2> Splines{{{6, 1.9e-4, 6.2}, {8, 2.6e-5, 9.6}}};
/** The fit holds up to this step, in units of 1 / alpha. */
constexpr double LongestStep = 0.5;

/** The distances between opposite faces. */
Vector3 widthsOf(const Box& box) {
    const Frame frame = frameOf(box);
    const double* r = frame.reciprocal;
    return {1 / length({r[0], r[1], r[2]}), 1 / length({r[3], r[4], r[5]}), 1 / length({r[6], r[7], r[8]})};
}

double narrowest(const Box& box) {
    const Vector3 widths = widthsOf(box);
    return *std::min_element(widths.begin(), widths.end());
}

bool isSkewed(const Box& box) {
    return box[1][0] != 0 || box[2][0] != 0 || box[2][1] != 0;
}

/** The distance of the nearest image that is left out, and half the wave number of the longest such wave. */
std::pair<double, double> cutoffsOf(const Exact::Truncation& cut, const Box& box) {
    const Vector3 widths = widthsOf(box);
    double distance = Never;
    double halfWaveNumber = Never;
    for (int k = 0; k < 3; k++) {
        distance = std::min(distance, cut.images[k] * widths[k] / 2);
        halfWaveNumber = std::min(halfWaveNumber, Pi * cut.waves[k] / length(box[k]));
    }
    return {distance, halfWaveNumber};
}

/** Set `cut` to reach this distance in real space, and return the cost of a pair. */
double truncateAt(double distance, double decay, const Box& box, Exact::Truncation& cut) {
    const Vector3 widths = widthsOf(box);
    Vector3 images{};
    Vector3 waves{};
    for (int k = 0; k < 3; k++) {
        images[k] = std::ceil(2 * distance / widths[k] * (1 - 1e-9));
        waves[k] = std::ceil(decay * length(box[k]) / (Pi * distance));
    }
    const double numImages = images[0] * images[1] * images[2];
    const double numWaves = waves[0] * waves[1] * waves[2];
    if (!(numImages <= MaxImages && numWaves <= MaxWaves && *std::max_element(waves.begin(), waves.end()) <= MAX_WAVES))
        return Never;
    std::copy(images.begin(), images.end(), std::begin(cut.images));
    std::copy(waves.begin(), waves.end(), std::begin(cut.waves));
    cut.isSkewed = static_cast<int>(isSkewed(box));
    return PairCost + ImageCost * numImages + WaveCost * numWaves * (cut.isSkewed != 0 ? 4 : 1);
}

double planPairs(double decay, const Box& box, Exact::Truncation& best) {
    double least = Never;
    for (const double width : widthsOf(box))
        for (int count = 1; count <= MaxImages; count++) {
            Exact::Truncation cut{};
            if (const double cost = truncateAt(count * width / 2, decay, box, cut); cost < least) {
                least = cost;
                best = cut;
            }
        }
    return least;
}

/** A mesh for this cutoff and these splines, unless it would be too large. `spacing` is that of the particles. */
std::optional<ProbeMesh> shapeMesh(double cutoff, const Aliasing& splines, const Box& box, double spacing,
                                   double tolerance) {
    const double allowed = ErrorShare * tolerance * TypicalField;
    // Kolafa and Perram's estimate of the real-space error is 2 q sqrt(density / cutoff) exp(-(alpha cutoff)^2).
    const double alpha = std::sqrt(std::max(std::log(2 * std::sqrt(spacing / cutoff) / allowed), 4.0)) / cutoff;
    // Among sparse charges, the field that a site's own charge aliases outweighs that of the others.
    const double noise = std::sqrt(alpha * spacing * (1 + std::pow(alpha * spacing, 3) / 4));
    const double step =
        std::min(0.4 * std::pow(allowed / (noise * splines.error), 1 / splines.power), LongestStep) / alpha;
    const Vector3 widths = widthsOf(box);
    Vector3 size{};
    for (int k = 0; k < 3; k++)
        size[k] = fftSize(length(box[k]) / step);
    if (!(size[0] * size[1] * size[2] <= MaxMeshNodes))
        return std::nullopt;
    ProbeMesh mesh{cutoff, alpha, splines.order, {}, {}};
    for (int k = 0; k < 3; k++) {
        mesh.size[k] = static_cast<int>(size[k]);
        mesh.bins[k] = static_cast<int>(widths[k] / (cutoff * (k == 0 ? BinLengthPerCutoff : RowWidthPerCutoff)));
    }
    return mesh;
}

double planMesh(const ProbeLayout& layout, const Box& box, double tolerance, const ProbeCosts& costs,
                std::optional<ProbeMesh>& best) {
    const double spacing = std::cbrt(volume(box) / layout.numParticles);
    double numPasses = 0;
    for (int group = 0; group < layout.numGroups; group++)
        numPasses += layout.groupStarts[group + 1] > layout.groupStarts[group] ? 1 : 0;
    double least = Never;
    double cutoff = MaxCutoffPerWidth * narrowest(box);
    for (int trial = 0; trial < 80; trial++, cutoff *= 0.96)
        for (const Aliasing& splines : Splines) {
            const std::optional<ProbeMesh> mesh = shapeMesh(cutoff, splines, box, spacing, tolerance);
            if (!mesh)
                continue;
            const double stencil = costs.stencil * std::pow(splines.order, 3);
            const double cost = layout.numSites * costs.neighbour * 4 * Pi / 3 * std::pow(cutoff / spacing, 3) +
                                layout.numParticles * stencil +
                                numPasses * (costs.pass + layout.numSites * stencil +
                                             costs.node * static_cast<double>(mesh->numNodes()));
            if (cost < least) {
                least = cost;
                best = mesh;
            }
        }
    return least;
}

}  // namespace

Frame frameOf(const Box& box) {
    std::array<double, 9> flat{};
    for (int i = 0; i < 9; i++)
        flat[i] = box[i / 3][i % 3];
    Frame frame{};
    initializeFrame(&frame, flat.data(), Vector3{}.data());
    return frame;
}

std::vector<double> ProbeMesh::sharpening() const {
    std::vector<double> factors;
    for (const int count : size)
        for (int i = 0; i < count; i++) {
            const double x = Pi * signedFrequency(i, count) / count;
            factors.push_back(i == 0 ? 1 : std::pow(x / std::sin(x), 2 * order));
        }
    return factors;
}

ProbePlan ProbePlan::forBox(const ProbeLayout& layout, const Box& box, double tolerance, const ProbeCosts& costs) {
    ProbePlan plan;
    plan.planned = box;
    plan.decay = std::log(PairErrorFactor / tolerance);
    const double pairCost = planPairs(DecaySlack * plan.decay, box, plan.truncation) * layout.numSites *
                            static_cast<double>(layout.numParticles);
    const double meshCost = planMesh(layout, box, tolerance, costs, plan.mesh);
    if (std::min(pairCost, meshCost) == Never)
        throw std::invalid_argument(text("the probes cannot sum over a periodic box of ", box[0][0], " by ", box[1][1],
                                         " by ", box[2][2], " nm: its sides are too unequal; check the box"));
    if (pairCost <= meshCost)
        plan.mesh.reset();
    else
        plan.truncation = {};
    return plan;
}

bool ProbePlan::fits(const Box& box) const {
    if (mesh) {
        // In the planned box's coordinates, the change is a strain.
        const Frame frame = frameOf(planned);
        for (int j = 0; j < 3; j++) {
            Vector3 change{};
            for (int k = 0; k < 3; k++)
                for (int i = 0; i < 3; i++)
                    change[i] += frame.reciprocal[3 * k + j] * (box[k][i] - planned[k][i]);
            if (!(length(change) <= MeshBoxChange))
                return false;
        }
        return true;
    }
    const auto [distance, halfWaveNumber] = cutoffsOf(truncation, box);
    return distance * halfWaveNumber >= decay && (truncation.isSkewed != 0 || !isSkewed(box));
}

double ProbePlan::alpha(const Box& box) const {
    if (mesh)
        return mesh->alpha;
    if (numWaves() == 0)
        return 0;
    // This makes the two Gaussians equal at their cutoffs.
    const auto [distance, halfWaveNumber] = cutoffsOf(truncation, box);
    return std::sqrt(halfWaveNumber / distance);
}

}  // namespace PotMap
