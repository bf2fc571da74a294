#include "potmap/core/mesh/MeshPlan.h"

#include <algorithm>
#include <stdexcept>

#include "mesh/ErrorModel.h"
#include "mesh/MeshCandidate.h"
#include "mesh/Transforms.h"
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

/** The longest wave that counts in an open system, in nm or in units of the smearing, whichever is longer. */
constexpr double LongestOpenWave = 20;
/** A density ends where it has fallen to the tolerance over this. Charges that cancel make the cut show all the more.
 */
constexpr double DensityTail = 300;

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

using Shape = MeshCandidate::Shape;

/** A coarse level that a fine one could be paired with: the width of its Gaussian charges, and its step, in nm. */
struct CoarseOption {
    double sigma, step;
};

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
            MeshCandidate withoutMesh;
            withoutMesh.remainder = {request.kernel.cutoff, {0}};
            consider(withoutMesh);
        }
        const auto coarseCells =
            splitsCell ? findCoarseOptions(coarseCellOrders(request)) : std::vector<CoarseOption>();
        for (const int order : {4, 6, 8})
            if (order > 4 || !request.isDifferentiated)
                search(order, isOpenFullRange() ? findCoarseOptions({order, order}) : coarseCells);
        if (!best)
            throw std::invalid_argument(text("no mesh can meet an error tolerance of ", request.tolerance,
                                             " with these settings; raise it with setErrorTolerance"));
        if (best->numNodes() > MaxGridPoints)
            throw std::invalid_argument(text(
                "the mesh would need ", memoryText(BytesPerNode * best->numNodes()), " of memory, and the limit is ",
                MaxGridPoints, " nodes; raise the error tolerance or the smearing, or use a smaller grid"));
        return tabulate(request, *best);
    }

private:
    static double longestWave(const MeshRequest& request) {
        if (const auto& box = request.box)
            return std::max({(*box)[0][0], (*box)[1][1], (*box)[2][2]});
        return LongestOpenWave * std::max(1.0, request.kernel.smearing);
    }

    bool isOpenFullRange() const { return request.kernel.cutoff == 0 && !request.box; }
    std::vector<double> steps() const {
        return searchRange(FinestStep, std::max(CoarsestStep, request.kernel.smearing));
    }

    /** For each mesh step, the smallest remainder that is enough. It grows with the step. */
    void search(int order, const std::vector<CoarseOption>& coarseOptions) {
        std::vector<double> radii =
            searchRange(SmallestRadius, request.kernel.cutoff > 0 ? request.kernel.cutoff : LargestRadius);
        if (request.kernel.cutoff > 0 && request.kernel.cutoff <= SmallestRadius)
            return;
        // A density is smooth all through, so a remainder would gain nothing.
        if (request.kernel.isDensity || request.isDifferentiated)
            radii.clear();
        if (request.kernel.smearing > 0)
            radii.insert(radii.begin(), 0);
        if (isOpenFullRange() && request.kernel.smearing > 0)
            considerCoarseAlone(order);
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
                          usesCell(request) ? cellShape(step) : windowShape(step, request.kernel.cutoff),
                          {},
                          0});
            for (const auto& [sigma, coarseStep] : coarseOptions) {
                const Shape fine = windowShape(step, std::max(tailRadius(sigma), *radius));
                const Shape coarse = splitsCell ? cellShape(coarseStep) : freeSpaceShape(coarseStep, sigma, fine.range);
                consider({order, split.remainder, fine, coarse, sigma});
            }
        }
    }

    /** Charges smeared widely enough need no fine level. */
    void considerCoarseAlone(int order) {
        MeshCandidate candidate;
        candidate.order = order;
        candidate.coarseSigma = request.kernel.smearing;
        if (const double step = gaussianStep(candidate.orders(), candidate.coarseSigma, FineShare); step > 0) {
            candidate.coarse = freeSpaceShape(step, candidate.coarseSigma, 0);
            consider(candidate);
        }
    }

    std::vector<CoarseOption> findCoarseOptions(Orders orders) {
        std::vector<CoarseOption> options;
        for (const double sigma : CoarseWidths)
            if (const double step = gaussianStep(orders, sigma, CoarseShare);
                sigma > request.kernel.smearing && step > 0)
                options.push_back({sigma, step});
        return options;
    }

    /** The largest step that carries Gaussian charges within this share of the tolerance; 0 if none does. */
    double gaussianStep(Orders orders, double sigma, double share) {
        double largest = 0;
        for (const double step : steps()) {
            if (model.gaussianError(orders, step, sigma) > share * request.tolerance)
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
        const double edge = tailRadius(sigma);
        Shape shape = paddedShape(step, region, length(reach) + 2 * edge);
        shape.edge = edge;
        return shape;
    }

    /** The distance beyond which a Gaussian charge may be taken for a point. */
    double tailRadius(double sigma) const { return model.screeningRadius(sigma, TailShare * request.tolerance); }

    void consider(const MeshCandidate& candidate) {
        if (!best || costOf(request, candidate) < costOf(request, *best))
            best = candidate;
    }

    const MeshRequest& request;
    /** Whether a cell's sum may be split into a window and a coarse cell. */
    bool splitsCell;
    const Grid& grid;
    ErrorModel model;
    std::optional<MeshCandidate> best;
};

}  // namespace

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
