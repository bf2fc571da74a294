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

Record Average::save() const {
    Record record;
    record.setInteger("num_samples", sums.numSamples);
    record.setInteger("num_skipped", sums.numSkipped);
    if (!layout)
        return record;
    layout->save(record);
    record.setRows("box_sum", sums.box);
    record.set("channels/0/sums", sums.potential);
    record.setInteger("num_blocks", blocks.numBlocks);
    BlockStatistics(blocks).moveTo(record, "channels/0/");
    return record;
}

Average Average::restore(Record& record) {
    Average average;
    average.sums.numSamples = record.getInteger("num_samples");
    average.sums.numSkipped = record.getInteger("num_skipped");
    if (!record.has("size"))
        return average;
    const Grid& grid = average.layout.emplace(GridLayout::restore(record)).first.grid;
    average.sums.box = record.getBox("box_sum");
    average.sums.potential = record.take<double>("channels/0/sums", grid.numPoints());
    average.blocks = BlockStatistics::restore(record, "channels/0/", grid);
    return average;
}

}  // namespace PotMap
