#include "potmap/core/Average.h"

#include <algorithm>

namespace PotMap {

void Average::endBlock(int samplesPerBlock) {
    blocks.addBlock(layout.value_or(GridLayout()).first.grid, sums.potential, CoulombConstant / samplesPerBlock);
    std::fill(sums.potential.begin(), sums.potential.end(), 0);
}

void Average::computeMean(int samplesPerBlock, std::vector<double>& values) const {
    const auto count = static_cast<double>(sums.numSamples);
    const double looseWeight = CoulombConstant / count;
    const double blockWeight = static_cast<double>(blocks.numBlocks * samplesPerBlock) / count;
    values.clear();
    values.reserve(sums.potential.size());
    for (const double sum : sums.potential)
        values.push_back(looseWeight * sum);
    for (std::size_t i = 0; i < blocks.points.mean.size(); i++)
        values[i] += blockWeight * blocks.points.mean[i];
}

Box Average::meanBox() const {
    Box box = sums.box;
    for (Vector3& vector : box)
        for (double& component : vector)
            component /= static_cast<double>(sums.numSamples);
    return box;
}

}  // namespace PotMap
