#include <algorithm>
#include <cmath>

#include "mesh/MeshCandidate.h"
#include "mesh/Transforms.h"

namespace PotMap {
namespace {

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

/** The time that one level adds to a sample, if it takes `numSources` and `sharing` samples share a convolution. */
double levelCost(const MeshRequest& request, const MeshCandidate::Shape& shape, Orders orders, bool isTurned,
                 double numSources, double sharing) {
    const auto points = static_cast<double>(request.layout.first.grid.numPoints());
    const double order = orders.interpolation;
    const double interpolation = order * order * (isTurned ? order * Cost::TurnedTerm : Cost::AlignedTerm);
    const double convolution = Cost::Transforms * shape.numNodes() + points * (Cost::Storing + interpolation);
    // While convolutions are rare, the mesh that is best for one layer is best for each of several.
    const double numMeshes = sharing < SamplesPerRead ? request.numLayers : 1;
    return numSources * Cost::Spreading * std::pow(orders.spreading, 3) +
           numMeshes * (Cost::Upkeep * shape.numNodes() + convolution / sharing);
}

}  // namespace

double costOf(const MeshRequest& request, const MeshCandidate& candidate) {
    const Grid& grid = request.layout.first.grid;
    auto points = static_cast<double>(grid.numPoints());
    double remainderPoints = candidate.remainder.radius > 0 ? Pi / 6 : 0;
    for (int k = 0; k < 3; k++)
        remainderPoints *= std::min(2 * candidate.remainder.radius / grid.spacing[k] + 1, 2.0 * grid.size[k]);
    double total = request.numSources * remainderPoints;
    const double sharing = !usesCell(request) ? SamplesPerRead : request.rotates ? 1 : request.samplesPerBox;
    const double numSources = request.numSources * (candidate.isSplitCell() ? Cost::Split : 1);
    if (candidate.coarse)
        total += levelCost(request, *candidate.coarse, candidate.coarseOrders(request), request.rotates, numSources,
                           sharing);
    if (const auto& fine = candidate.fine; fine && fine->window && candidate.isSplitCell()) {
        const Vector3 sides = fine->window->region.extent();
        const double space = sides[0] * sides[1] * sides[2];
        const double cell = volume(request.box.value_or(Box()));
        const double numImages = numSources * space / cell;
        total +=
            numImages * Cost::Listing + levelCost(request, *fine, candidate.orders(), false, numImages, SamplesPerRead);
        points = (space + cell) / (grid.spacing[0] * grid.spacing[1] * grid.spacing[2]);
    } else if (fine) {
        total += levelCost(request, *fine, candidate.orders(), request.rotates, numSources, sharing);
    }
    const double nodes = candidate.numNodes();
    const bool isLean = nodes <= std::max(LeanNodesPerPoint * points, LeanNodes);
    return total * (isLean ? 1 : Cost::NotLean) * (nodes > MaxGridPoints ? Cost::TooLarge : 1);
}

}  // namespace PotMap
