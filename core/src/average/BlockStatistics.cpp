#include "potmap/core/average/BlockStatistics.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "potmap/core/Parts.h"

namespace PotMap {
namespace {

/** How one more block changes the weights. */
struct Update {
    double share;
    /** The factor on the earlier blocks' w^2, their sum after it, and the new block's w^2. */
    double fading, earlier, own;
};

/** Welford's update with `scale * values`, for any weights. */
void observe(Moments& moments, const std::vector<double>& values, double scale, const Update& update, std::size_t first,
             std::size_t end) {
    const bool isEven = moments.deviations.empty();
    for (std::size_t i = first; i < end; i++) {
        const double deviation = scale * values[i] - moments.mean[i];
        const double shift = update.share * deviation;
        const double rest = deviation - shift;
        moments.mean[i] += shift;
        if (isEven) {
            moments.squaredDeviations[i] += deviation * rest;
            continue;
        }
        const double before = update.fading * moments.deviations[i];
        moments.squaredDeviations[i] = std::max(0.0, update.fading * moments.squaredDeviations[i] +
                                                         shift * (shift * update.earlier - 2 * before)) +
                                       update.own * rest * rest;
        moments.deviations[i] = before - shift * update.earlier + update.own * rest;
    }
}

std::array<std::vector<double>, 3> planeMeans(const Grid& grid, const std::vector<double>& values, double scale) {
    std::array<std::vector<double>, 3> means;
    for (int axis = 0; axis < 3; axis++)
        means[axis].resize(grid.size[axis]);
    for (int x = 0; x < grid.size[0]; x++)
        for (int y = 0; y < grid.size[1]; y++) {
            const double* row = &values[grid.index(x, y, 0)];
            double rowSum = 0;
            for (int z = 0; z < grid.size[2]; z++) {
                rowSum += row[z];
                means[2][z] += row[z];
            }
            means[0][x] += rowSum;
            means[1][y] += rowSum;
        }
    for (int axis = 0; axis < 3; axis++)
        for (double& mean : means[axis])
            mean *= scale * grid.size[axis] / static_cast<double>(grid.numPoints());
    return means;
}

/** Call visit(name, array, axis) for each array; the axis is -1 for those of the points. */
template <class Visit>
void forEachArray(BlockStatistics& blocks, const Visit& visit, bool withDeviations) {
    if (withDeviations)
        visit("points_deviations", blocks.points.deviations, -1);
    visit("points_mean", blocks.points.mean, -1);
    visit("points_squared_deviations", blocks.points.squaredDeviations, -1);
    for (int axis = 0; axis < 3; axis++) {
        const std::string letter(1, "xyz"[axis]);
        if (withDeviations)
            visit(letter + "_deviations", blocks.profiles[axis].deviations, axis);
        visit(letter + "_mean", blocks.profiles[axis].mean, axis);
        visit(letter + "_squared_deviations", blocks.profiles[axis].squaredDeviations, axis);
        visit(letter + "_latest", blocks.lastProfiles[axis], axis);
        visit(letter + "_squared_steps", blocks.squaredSteps[axis], axis);
    }
}

}  // namespace

void BlockStatistics::reserve(const Grid& grid, double share) {
    const auto resize = [&](const std::string& /*name*/, std::vector<double>& array, int axis) {
        array.resize(axis < 0 ? grid.numPoints() : grid.size[axis]);
    };
    forEachArray(*this, resize,
                 !points.deviations.empty() || std::abs(share * static_cast<double>(numBlocks + 1) - 1) > 1e-9);
}

void BlockStatistics::addBlock(const Grid& grid, const std::vector<double>& sums, double scale,
                               std::optional<double> share, int numThreads) {
    const auto count = static_cast<double>(numBlocks + 1);
    Update update{share.value_or(1 / count), 1, 0, 0};
    auto means = planeMeans(grid, sums, scale);
    reserve(grid, update.share);
    if (numBlocks == 0)
        lastProfiles = means;
    else
        update.fading = std::pow((1 - update.share) * count / (count - 1), 2);
    update.earlier = update.fading * squaredWeights;
    update.own = std::pow(update.share * count, 2);
    squaredWeights = update.earlier + update.own;
    numBlocks++;
    forEachPart(sums.size(), numThreads,
                [&](std::size_t first, std::size_t end) { observe(points, sums, scale, update, first, end); });
    for (int axis = 0; axis < 3; axis++) {
        observe(profiles[axis], means[axis], 1, update, 0, means[axis].size());
        for (int i = 0; i < grid.size[axis]; i++)
            squaredSteps[axis][i] += std::pow(means[axis][i] - lastProfiles[axis][i], 2);
    }
    lastProfiles = std::move(means);
}

std::vector<double> BlockStatistics::standardError(const Moments& moments) const {
    if (numBlocks < 2)
        return {};
    const auto count = static_cast<double>(numBlocks);
    std::vector<double> errors(moments.squaredDeviations);
    for (double& error : errors)
        error = std::sqrt(error / (count * (count - 1)));
    return errors;
}

void BlockStatistics::moveTo(Record& record, const std::string& prefix) {
    if (numBlocks == 0)
        return;
    const bool isWeighted = !points.deviations.empty();
    if (isWeighted)
        record.set(prefix + "squared_weights", squaredWeights);
    const auto move = [&](const std::string& name, std::vector<double>& array, int /*axis*/) {
        record.set(prefix + name, std::move(array));
    };
    forEachArray(*this, move, isWeighted);
}

BlockStatistics BlockStatistics::restore(Record& record, const std::string& prefix, const Grid& grid) {
    BlockStatistics blocks;
    blocks.numBlocks = record.getInteger("num_blocks");
    Record::require(blocks.numBlocks >= 0, "num_blocks");
    const bool isWeighted = record.has(prefix + "squared_weights");
    blocks.squaredWeights =
        isWeighted ? record.get<double>(prefix + "squared_weights") : static_cast<double>(blocks.numBlocks);
    const auto take = [&](const std::string& name, std::vector<double>& array, int axis) {
        array = record.take<double>(prefix + name, axis < 0 ? grid.numPoints() : grid.size[axis]);
    };
    if (blocks.numBlocks > 0)
        forEachArray(blocks, take, isWeighted);
    return blocks;
}

}  // namespace PotMap
