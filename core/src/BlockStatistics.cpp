#include "potmap/core/BlockStatistics.h"

#include <cmath>
#include <utility>

namespace PotMap {
namespace {

Moments zeroMoments(std::size_t size) {
    return {std::vector<double>(size), std::vector<double>(size)};
}

/** Welford's update with `scale * values`, the `count`-th observation. */
void observe(Moments& moments, const std::vector<double>& values, double scale, std::int64_t count) {
    const double weight = 1.0 / static_cast<double>(count);
    for (std::size_t i = 0; i < values.size(); i++) {
        const double value = scale * values[i];
        const double deviation = value - moments.mean[i];
        moments.mean[i] += weight * deviation;
        moments.squaredDeviations[i] += deviation * (value - moments.mean[i]);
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
void forEachArray(BlockStatistics& blocks, const Visit& visit) {
    visit("points_mean", blocks.points.mean, -1);
    visit("points_squared_deviations", blocks.points.squaredDeviations, -1);
    for (int axis = 0; axis < 3; axis++) {
        const std::string letter(1, "xyz"[axis]);
        visit(letter + "_mean", blocks.profiles[axis].mean, axis);
        visit(letter + "_squared_deviations", blocks.profiles[axis].squaredDeviations, axis);
        visit(letter + "_latest", blocks.lastProfiles[axis], axis);
        visit(letter + "_squared_steps", blocks.squaredSteps[axis], axis);
    }
}

}  // namespace

void BlockStatistics::addBlock(const Grid& grid, const std::vector<double>& sums, double scale) {
    auto means = planeMeans(grid, sums, scale);
    if (numBlocks == 0) {
        BlockStatistics first;
        first.points = zeroMoments(sums.size());
        for (int axis = 0; axis < 3; axis++) {
            first.profiles[axis] = zeroMoments(grid.size[axis]);
            first.squaredSteps[axis].resize(grid.size[axis]);
        }
        first.lastProfiles = means;
        *this = std::move(first);
    }
    numBlocks++;
    observe(points, sums, scale, numBlocks);
    for (int axis = 0; axis < 3; axis++) {
        observe(profiles[axis], means[axis], 1, numBlocks);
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
    if (numBlocks > 0)
        forEachArray(*this, [&](const std::string& name, std::vector<double>& array, int /*axis*/) {
            record.set(prefix + name, std::move(array));
        });
}

BlockStatistics BlockStatistics::restore(Record& record, const std::string& prefix, const Grid& grid) {
    BlockStatistics blocks;
    blocks.numBlocks = record.getInteger("num_blocks");
    Record::require(blocks.numBlocks >= 0, "num_blocks");
    if (blocks.numBlocks > 0)
        forEachArray(blocks, [&](const std::string& name, std::vector<double>& array, int axis) {
            array = record.take<double>(prefix + name, axis < 0 ? grid.numPoints() : grid.size[axis]);
        });
    return blocks;
}

}  // namespace PotMap
