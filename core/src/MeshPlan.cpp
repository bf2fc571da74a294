#include "potmap/core/MeshPlan.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <stdexcept>

#include "ErrorModel.h"
#include "Transforms.h"
#include "potmap/core/Text.h"

namespace PotMap {
namespace {

/** Shares of the tolerance that the predicted errors may take. The rest covers the model, rounding and box growth. */
constexpr double FineShare = 0.62;
constexpr double CoarseShare = 0.3;
constexpr double TailShare = 0.1;

/** Steps and radii are tried in this ratio, from these sizes up (nm). */
constexpr double SearchRatio = 1.09;
constexpr double FinestStep = 0.01;
constexpr double SmallestRadius = 0.03;
/** And up to these, unless the smearing is wider or there is a cutoff (nm). */
constexpr double CoarsestStep = 0.6;
constexpr double LargestRadius = 3;
/** The widths of the Gaussian charges that a coarse level may carry (nm). */
constexpr std::array CoarseWidths{0.15, 0.2, 0.25, 0.3, 0.4, 0.55, 0.75, 1.0, 1.5};
/** Wider splines would make the sources of a coarse cell contend for its few nodes. */
constexpr int CoarseCellOrder = 4;

/** The longest wave that counts in an open system, in nm or in units of the smearing, whichever is longer. */
constexpr double LongestOpenWave = 20;
/** A density ends where it has fallen to the tolerance over this. Charges that cancel make the cut show all the more.
 */
constexpr double DensityTail = 300;

/** The times of the parts of a sample, in units of adding the remainder to one point. */
namespace Cost {
/** Adding a source to one node. */
constexpr double Spreading = 1.5;
/** Finding and sorting a source's image for a second mesh. */
constexpr double Listing = 60;
/** Per node and sample: fetching the mesh into the cache, and draining it. */
constexpr double Upkeep = 0.3;
/** Per node: both transforms and the product between them. */
constexpr double Transforms = 15;
/** Per point and level: adding the interpolated value. */
constexpr double Storing = 2;
/** Per point: each of order^2 terms if the axes are taken in turn, and each of order^3 if the cell has turned. */
constexpr double AlignedTerm = 1.0 / 6;
constexpr double TurnedTerm = 1.0 / 12;
/** The factor on the spreading and the listing of a split cell. */
constexpr double Split = 0.5;
/** The factors on a mesh that is not lean, and on one that is too large to make. */
constexpr double NotLean = 4;
constexpr double TooLarge = 1e6;
}  // namespace Cost

/** With more nodes than this per grid point, a GPU needs over 80 bytes a point. */
constexpr double LeanNodesPerPoint = 4;
/** A mesh this small is lean whatever the grid. */
constexpr double LeanNodes = 1e6;
/** What the refusal of a mesh reckons with. */
constexpr double BytesPerNode = 24;

/** How far beyond the first sample's sources an open mesh reaches before an atom becomes a stray (nm). */
constexpr double StrayMargin = 1.5;
/** Sources beyond this (nm), and beyond the size of the grid, are strays from the start. */
constexpr double FarthestSource = 10;

std::vector<double> searchRange(double first, double last) {
    std::vector<double> values{first};
    while (values.back() * SearchRatio < last)
        values.push_back(values.back() * SearchRatio);
    return values;
}

/** A level before its tables are made. Sizes are real numbers, since a candidate can be absurdly large. */
struct Shape {
    Vector3 size{};
    std::optional<MeshLevel::Window> window;
    double step = 0;
    /** The distance at which the level's part of K has ended, in nm; 0 if it never does. */
    double range = 0;

    double numNodes() const { return size[0] * size[1] * size[2]; }
};

struct Candidate {
    int order = 4;
    Remainder remainder;
    std::optional<Shape> fine;
    std::optional<Shape> coarse;
    /** The coarse level carries Gaussian charges of this width, in nm. */
    double coarseSigma = 0;
    /** Only a cell's may differ from `order`. */
    int coarseOrder = 4;

    double numNodes() const { return (fine ? fine->numNodes() : 0) + (coarse ? coarse->numNodes() : 0); }
};

Candidate coarseOnly(int order, const Shape& shape, double sigma) {
    Candidate candidate;
    candidate.order = candidate.coarseOrder = order;
    candidate.coarse = shape;
    candidate.coarseSigma = sigma;
    return candidate;
}

class Planner {
public:
    Planner(const MeshRequest& request, bool maySplit)
        : request(request),
          splitsCell(maySplit && request.rotates && request.box && request.kernel.cutoff == 0 &&
                     !request.isDifferentiated),
          grid(request.layout.first.grid),
          model(request.kernel, longestWave(request), request.isSelfScreening) {}

    std::vector<MeshPlan> plan() {
        if (request.kernel.cutoff > 0) {
            Candidate withoutMesh;
            withoutMesh.remainder = {request.kernel.cutoff, {0}};
            consider(withoutMesh);
        }
        for (const int order : {4, 6, 8})
            if (order > 4 || !request.isDifferentiated)
                search(order);
        if (!best)
            throw std::invalid_argument(text("no mesh can meet an error tolerance of ", request.tolerance,
                                             " with these settings; raise it with setErrorTolerance"));
        if (best->numNodes() > MaxGridPoints)
            throw std::invalid_argument(text(
                "the mesh would need ", memoryText(BytesPerNode * best->numNodes()), " of memory, and the limit is ",
                MaxGridPoints, " nodes; raise the error tolerance or the smearing, or use a smaller grid"));
        return finish(*best);
    }

private:
    static double longestWave(const MeshRequest& request) {
        if (const auto& box = request.box)
            return std::max({(*box)[0][0], (*box)[1][1], (*box)[2][2]});
        return LongestOpenWave * std::max(1.0, request.kernel.smearing);
    }

    bool isOpenFullRange() const { return request.kernel.cutoff == 0 && !request.box; }
    bool usesCell() const { return request.box && (request.kernel.cutoff == 0 || request.layout.isCell); }
    std::vector<double> steps() const {
        return searchRange(FinestStep, std::max(CoarsestStep, request.kernel.smearing));
    }

    /** For each mesh step, the smallest remainder that is enough. It grows with the step. */
    void search(int order) {
        std::vector<double> radii =
            searchRange(SmallestRadius, request.kernel.cutoff > 0 ? request.kernel.cutoff : LargestRadius);
        if (request.kernel.cutoff > 0 && request.kernel.cutoff <= SmallestRadius)
            return;
        // A density is smooth all through, so a remainder would gain nothing.
        if (request.kernel.isDensity || request.isDifferentiated)
            radii.clear();
        if (request.kernel.smearing > 0)
            radii.insert(radii.begin(), 0);
        const std::vector<Candidate> coarseLevels = isOpenFullRange() ? findCoarseLevels(order)
                                                    : splitsCell      ? findCoarseCells()
                                                                      : std::vector<Candidate>();
        auto radius = radii.begin();
        for (const double step : steps()) {
            ErrorModel::Split split = model.split(order, step, *radius);
            while (!(split.error <= FineShare * request.tolerance)) {
                if (++radius == radii.end())
                    return;
                split = model.split(order, step, *radius);
            }
            if (!isOpenFullRange())
                consider({order,
                          split.remainder,
                          usesCell() ? cellShape(step) : windowShape(step, request.kernel.cutoff),
                          {},
                          0});
            for (Candidate candidate : coarseLevels) {
                const double range = model.screeningRadius(candidate.coarseSigma, TailShare * request.tolerance);
                candidate.order = order;
                candidate.remainder = split.remainder;
                candidate.fine = windowShape(step, std::max(range, *radius));
                if (isOpenFullRange())
                    candidate.coarse = freeSpaceShape(candidate.coarse.value_or(Shape()).step, candidate.coarseSigma,
                                                      candidate.fine->range);
                consider(candidate);
            }
        }
    }

    /** The coarse levels that a fine one could be paired with. Charges smeared widely enough need no fine one. */
    std::vector<Candidate> findCoarseLevels(int order) {
        const double smearing = request.kernel.smearing;
        if (const double step = smearing > 0 ? gaussianStep(order, smearing, FineShare) : 0; step > 0)
            consider(coarseOnly(order, freeSpaceShape(step, smearing, 0), smearing));
        std::vector<Candidate> candidates;
        for (const double sigma : CoarseWidths)
            if (const double step = gaussianStep(order, sigma, CoarseShare); sigma > smearing && step > 0)
                candidates.push_back(coarseOnly(order, Shape{{}, {}, step, 0}, sigma));
        return candidates;
    }

    /** The same for a cell that turns. Its convolution in every sample is then a small one. */
    std::vector<Candidate> findCoarseCells() {
        std::vector<Candidate> candidates;
        for (const double sigma : CoarseWidths)
            if (const double step = gaussianStep(CoarseCellOrder, sigma, CoarseShare);
                sigma > request.kernel.smearing && step > 0)
                candidates.push_back(coarseOnly(CoarseCellOrder, cellShape(step), sigma));
        return candidates;
    }

    /** The largest step that carries Gaussian charges within this share of the tolerance; 0 if none does. */
    double gaussianStep(int order, double sigma, double share) {
        double largest = 0;
        for (const double step : steps()) {
            if (model.gaussianError(order, step, sigma) > share * request.tolerance)
                break;
            largest = step;
        }
        return largest;
    }

    Shape cellShape(double step) const {
        Shape shape{{}, {}, step, request.kernel.cutoff};
        const Box box = request.box.value_or(Box());
        for (int k = 0; k < 3; k++)
            shape.size[k] = fftSize(length(box[k]) / step);
        return shape;
    }

    /** A mesh on which no source in the region has a second image within `range` of the grid. */
    Shape paddedShape(double step, const Region& region, double range) const {
        MeshLevel::Window window{{}, region};
        Shape shape{{}, {}, step, range};
        for (int k = 0; k < 3; k++) {
            window.period[k] = std::max(region.high[k], grid.extent()[k] - region.low[k]) + range;
            shape.size[k] = fftSize(window.period[k] / step);
        }
        shape.window = window;
        return shape;
    }

    Shape windowShape(double step, double range) const {
        return paddedShape(step, Region{{}, grid.extent()}.padded(range), range);
    }

    /** A mesh for 1/r cut off beyond every distance that occurs, which leaves the plain Coulomb sum. */
    Shape freeSpaceShape(double step, double sigma, double fineRange) const {
        const Vector3 extent = grid.extent();
        Region region = Region{{}, extent}.padded(std::max(fineRange, StrayMargin));
        const Region sources = request.layout.sources.padded(StrayMargin);
        // An atom that is far away must not size the mesh.
        const double farthest = std::max(FarthestSource, length(extent));
        Vector3 reach;
        for (int k = 0; k < 3; k++) {
            if (sources.low[k] > -farthest)
                region.low[k] = std::min(region.low[k], sources.low[k]);
            if (sources.high[k] < extent[k] + farthest)
                region.high[k] = std::max(region.high[k], sources.high[k]);
            reach[k] = std::max(region.high[k], extent[k] - region.low[k]);
        }
        return paddedShape(step, region, length(reach) + 2 * edgeWidth(sigma));
    }

    /** Half the distance over which the cut-off 1/r of Gaussian charges falls to zero. */
    double edgeWidth(double sigma) const { return model.screeningRadius(sigma, TailShare * request.tolerance); }

    /** The time that one level adds to a sample, if it takes `numSources` and `sharing` samples share a convolution. */
    double levelCost(const Shape& shape, double order, double numSources, double sharing) const {
        const auto points = static_cast<double>(grid.numPoints());
        const bool isTurned = request.rotates && !(splitsCell && shape.window);
        const double interpolation = order * order * (isTurned ? order * Cost::TurnedTerm : Cost::AlignedTerm);
        const double convolution = Cost::Transforms * shape.numNodes() + points * (Cost::Storing + interpolation);
        // While convolutions are rare, the mesh that is best for one layer is best for each of several.
        const double numMeshes = sharing < SamplesPerRead ? request.numLayers : 1;
        return numSources * Cost::Spreading * std::pow(order, 3) +
               numMeshes * (Cost::Upkeep * shape.numNodes() + convolution / sharing);
    }

    /** The time of one sample, in units of adding to one point. */
    double cost(const Candidate& candidate) const {
        auto points = static_cast<double>(grid.numPoints());
        double remainderPoints = candidate.remainder.radius > 0 ? Pi / 6 : 0;
        for (int k = 0; k < 3; k++)
            remainderPoints *= std::min(2 * candidate.remainder.radius / grid.spacing[k] + 1, 2.0 * grid.size[k]);
        double total = request.numSources * remainderPoints;
        const double sharing = !usesCell() ? SamplesPerRead : request.rotates ? 1 : request.samplesPerBox;
        const double numSources = request.numSources * (splitsCell && candidate.coarse ? Cost::Split : 1);
        if (candidate.coarse)
            total += levelCost(*candidate.coarse, candidate.coarseOrder, numSources, sharing);
        if (const auto& fine = candidate.fine; fine && splitsCell && fine->window) {
            const Vector3 sides = fine->window->region.extent();
            const double space = sides[0] * sides[1] * sides[2];
            const double cell = volume(request.box.value_or(Box()));
            const double numImages = numSources * space / cell;
            total += numImages * Cost::Listing + levelCost(*fine, candidate.order, numImages, SamplesPerRead);
            points = (space + cell) / (grid.spacing[0] * grid.spacing[1] * grid.spacing[2]);
        } else if (fine) {
            total += levelCost(*fine, candidate.order, numSources, sharing);
        }
        const double nodes = candidate.numNodes();
        const bool isLean = nodes <= std::max(LeanNodesPerPoint * points, LeanNodes);
        return total * (isLean ? 1 : Cost::NotLean) * (nodes > MaxGridPoints ? Cost::TooLarge : 1);
    }

    void consider(const Candidate& candidate) {
        if (!best || cost(candidate) < cost(*best))
            best = candidate;
    }

    /** `range` is the largest distance at which the function still has structure, which sets the table's step. */
    MeshLevel makeLevel(const Shape& shape, int order, double range,
                        const std::function<double(double)>& function) const {
        MeshLevel level;
        level.window = shape.window;
        for (int k = 0; k < 3; k++)
            level.size[k] = static_cast<int>(shape.size[k]);
        level.sharpenFor(order);
        RadialSpectrum& spectrum = level.spectrum;
        spectrum.step = 0.5 * std::pow(request.tolerance, 0.25) / range;
        const int count = static_cast<int>(2 * Pi / shape.step / spectrum.step) + 4;
        for (int i = 0; i < count; i++)
            spectrum.table.push_back(function(std::max<double>(std::abs(i - 1), 1e-6) * spectrum.step));
        spectrum.zeroMode = spectrum.table[1];
        return level;
    }

    MeshLevel makeFineLevel(const Candidate& choice, const Shape& shape) const {
        const PairKernel& kernel = request.kernel;
        const auto remainder = [&](double k) { return transform(kernel, choice.remainder, k); };
        if (kernel.cutoff > 0)
            return makeLevel(shape, choice.order, kernel.cutoff,
                             [&](double k) { return transform(kernel, k) - remainder(k); });
        const double screening2 = kernel.screening * kernel.screening;
        if (choice.coarse)
            return makeLevel(shape, choice.order, shape.range, [&](double k) {
                return -std::expm1(-widening(choice) * (k * k + screening2)) * transform(kernel, k) - remainder(k);
            });
        MeshLevel level =
            makeLevel(shape, choice.order, std::max(choice.remainder.radius, 4 * kernel.smearing),
                      [&](double k) { return (k * k + screening2) * (transform(kernel, k) - remainder(k)); });
        level.spectrum.isCoulombic = true;
        level.spectrum.screening2 = screening2;
        // Without salt, the whole potential then has zero mean over the cell.
        level.spectrum.zeroMode = (screening2 > 0 ? transform(kernel, 0) : 0) - remainder(0);
        return level;
    }

    /** Half of what the coarse level adds to the variance of a charge. */
    double widening(const Candidate& choice) const {
        return (std::pow(choice.coarseSigma, 2) - std::pow(request.kernel.smearing, 2)) / 2;
    }

    MeshLevel makeCoarseLevel(const Candidate& choice, const Shape& shape) const {
        const double cutoff = shape.range - edgeWidth(choice.coarseSigma);
        const double kappa = request.kernel.screening;
        // With salt, this share of the wide charge has the same far field as the narrow one.
        const double share = std::exp(-widening(choice) * kappa * kappa);
        return makeLevel(shape, choice.order, shape.range, [&](double k) {
            const double atCutoff = 2 * std::pow(std::sin(k * cutoff / 2), 2) - kappa * std::sin(k * cutoff) / k;
            const double inside = -std::expm1(-kappa * cutoff) + std::exp(-kappa * cutoff) * atCutoff;
            return share * inside * transform(PairKernel{0, choice.coarseSigma, kappa}, k);
        });
    }

    /** What a window leaves of a periodic sum. */
    MeshLevel makeCoarseCell(const Candidate& choice, const Shape& shape) const {
        const PairKernel& kernel = request.kernel;
        const double screening2 = kernel.screening * kernel.screening;
        const auto wide = [&](double k) {
            return std::exp(-widening(choice) * (k * k + screening2)) * transform(kernel, k);
        };
        MeshLevel level = makeLevel(shape, choice.coarseOrder, 4 * choice.coarseSigma,
                                    [&](double k) { return (k * k + screening2) * wide(k); });
        level.spectrum.isCoulombic = true;
        level.spectrum.screening2 = screening2;
        // Without salt, this cancels the mean of the window's part.
        level.spectrum.zeroMode = screening2 > 0 ? wide(0) : -kernel.excessOver({0, choice.coarseSigma});
        return level;
    }

    std::vector<MeshPlan> finish(const Candidate& choice) const {
        MeshPlan plan{choice.order, choice.remainder, {}, choice.coarse && !splitsCell};
        if (choice.fine)
            plan.levels.push_back(makeFineLevel(choice, *choice.fine));
        if (choice.coarse && splitsCell)
            return {plan, {choice.coarseOrder, {}, {makeCoarseCell(choice, *choice.coarse)}}};
        if (choice.coarse)
            plan.levels.push_back(makeCoarseLevel(choice, *choice.coarse));
        return {plan};
    }

    const MeshRequest& request;
    /** Whether a cell's sum may be split into a window and a coarse cell. */
    bool splitsCell;
    const Grid& grid;
    ErrorModel model;
    std::optional<Candidate> best;
};

}  // namespace

void MeshLevel::sharpenFor(int order) {
    for (int k = 0; k < 3; k++) {
        sharpening[k].clear();
        // The Nyquist frequency has no sign, so in a triclinic cell it has no one wave vector either.
        for (int i = 0; i < size[k]; i++)
            sharpening[k].push_back(
                2 * i == size[k] ? 0
                                 : sharpeningFactor(order, static_cast<double>(signedFrequency(i, size[k])) / size[k]));
    }
}

std::array<double, 9> reciprocalRows(const MeshLevel& level, const Frame& frame) {
    std::array<double, 9> rows{};
    if (const auto& window = level.window)
        for (std::size_t k = 0; k < 3; k++)
            rows[4 * k] = 1 / window->period[k];
    else
        std::copy_n(frame.reciprocal, rows.size(), rows.begin());
    return rows;
}

PairKernel densityKernel(double smearing, double tolerance) {
    return {smearing * std::sqrt(2 * std::log(DensityTail / tolerance)), smearing, 0, true};
}

MeshPlan planMesh(const MeshRequest& request) {
    return Planner(request, false).plan()[0];
}

std::vector<MeshPlan> planMeshes(const MeshRequest& request) {
    return Planner(request, true).plan();
}

}  // namespace PotMap
