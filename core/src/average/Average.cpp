#include "potmap/core/average/Average.h"

#include <algorithm>
#include <memory>

#include "potmap/core/Parts.h"

namespace PotMap {
namespace {

void addScaled(Box& box, const Box& other, double factor) {
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++)
            box[i][k] += factor * other[i][k];
}

/** A tally with the same counts and frames, and no weight. */
Tally countsOf(Tally tally) {
    tally.weight = tally.squaredWeight = 0;
    tally.box = {};
    return tally;
}

}  // namespace

Word hashFrame(const std::vector<Vector3>& positions) {
    const int count = static_cast<int>(positions.size());
    const int stride = hashMask(count) + 1;
    Word hash = 0;
    for (int i = 0; i < count; i += stride)
        hash += hashParticle(i, positions[i].data());
    return hash;
}

void Tally::addSample(const Box& sampleBox, double sampleWeight, bool isDoubtful, Word hash) {
    numSamples++;
    numDoubtful += isDoubtful ? 1 : 0;
    weight += sampleWeight;
    squaredWeight += sampleWeight * sampleWeight;
    addScaled(box, sampleBox, sampleWeight);
    addToSketch(frames.data(), hash);
}

void Tally::add(const Tally& other, double factor) {
    numSamples += other.numSamples;
    numSkipped += other.numSkipped;
    numDoubtful += other.numDoubtful;
    weight += factor * other.weight;
    squaredWeight += factor * factor * other.squaredWeight;
    addScaled(box, other.box, factor);
    for (std::size_t i = 0; i < frames.size(); i++)
        frames[i] = std::max(frames[i], other.frames[i]);
}

Average::Average(const Settings& settings, const std::vector<Channel>& channels)
    : channels(&channels),
      isAutomatic(settings.samplesPerBlock == Settings::AutomaticBlocks),
      fixedLength(settings.samplesPerBlock),
      maxBlocks(settings.maxBlocks),
      blockedMeans(channels.size()),
      statistics(channels.size()),
      blockMeans(maxBlocks) {}

double Average::bytesPerValue() const {
    constexpr double copies = 2;
    if (isAutomatic)
        return copies * (sizeof(double) + 1.0 * sizeof(float) * maxBlocks) + sizeof(double);
    return copies * sizeof(double) * (fixedLength > 0 ? 3 : 1);
}

Weight Average::looseWeight() const {
    const Tally& tally = sums.tally;
    if (tally.weight == 0)
        return {};
    return {tally.weight * weightUnit, tally.weight * tally.weight / tally.squaredWeight};
}

void Average::changeWeightUnit(double unit) {
    // Earlier samples that all but vanish beside the new unit are dropped, before their squares underflow.
    const double ratio = sums.tally.weight > 0 ? weightUnit / unit : 0;
    const double factor = ratio > 1e-100 ? ratio : 0;
    const Tally earlier = sums.tally;
    sums.tally = {};
    sums.tally.add(earlier, factor);
    for (std::size_t c = 0; earlier.weight > 0 && c < sums.values.size(); c++)
        for (double& value : sums.values[c])
            value *= factor;
    weightUnit = unit;
}

std::function<void()> Average::endBlock(int numThreads) {
    const Grid grid = layout.value_or(GridLayout()).first.grid;
    const Weight own = looseWeight();
    const double share = own.shareOf(weight());
    const auto block = std::make_shared<BlockMeans::Block>(BlockMeans::Block{numLooseSamples(), own, {}});
    for (std::size_t c = 0; c < channels->size(); c++)
        if (isAutomatic) {
            block->means.emplace_back().reserve(grid.numPoints());
            blockedMeans[c].resize(grid.numPoints());
        } else {
            statistics[c].reserve(grid, share);
        }
    std::function<void()> rest = [this, grid, block, share, numThreads, total = own.sum > 0 ? sums.tally.weight : 0] {
        moveValues(grid, std::move(*block), share, total, numThreads);
    };

    blockedBox = meanBox();
    blockedWeight = weight();
    blockedSamples = sums.tally.numSamples;
    sums.tally = countsOf(sums.tally);
    return rest;
}

void Average::moveValues(const Grid& grid, BlockMeans::Block block, double share, double total, int numThreads) {
    const auto forEachPoint = [&](const auto& action) {
        forEachPart(grid.numPoints(), numThreads, [&](std::size_t first, std::size_t end) {
            for (std::size_t i = first; i < end; i++)
                action(i);
        });
    };
    for (std::size_t c = 0; c < channels->size(); c++) {
        std::vector<double>& values = sums.values[c];
        for (const int part : (*channels)[c].parts)
            forEachPoint([&](std::size_t i) { values[i] += sums.values[part][i]; });
        const double scale = total > 0 ? (*channels)[c].scale / total : 0;
        if (isAutomatic) {
            block.means[c].resize(values.size());
            forEachPoint([&](std::size_t i) {
                block.means[c][i] = static_cast<float>(scale * values[i]);
                blockedMeans[c][i] = (1 - share) * blockedMeans[c][i] + share * scale * values[i];
            });
        } else {
            statistics[c].addBlock(grid, values, scale, share, numThreads);
        }
        forEachPoint([&](std::size_t i) { values[i] = 0; });
    }
    if (isAutomatic)
        blockMeans.add(std::move(block));
}

const std::vector<double>& Average::blockedMean(std::size_t channel) const {
    return isAutomatic ? blockedMeans[channel] : statistics[channel].points.mean;
}

void Average::computeMean(std::size_t channel, std::vector<double>& values) const {
    const double looseShare = looseWeight().shareOf(weight());
    const double scale = looseShare > 0 ? looseShare * (*channels)[channel].scale / sums.tally.weight : 0;
    const auto add = [&](const std::vector<double>& array, double factor) {
        for (std::size_t i = 0; i < array.size(); i++)
            values[i] += factor * array[i];
    };
    values.clear();
    values.reserve(sums.values[channel].size());
    for (const double sum : sums.values[channel])
        values.push_back(scale * sum);
    for (const int part : (*channels)[channel].parts)
        add(sums.values[part], scale);
    add(blockedMean(channel), blockedWeight.shareOf(weight()));
}

Box Average::meanBox() const {
    Box box{};
    addScaled(box, blockedBox, blockedWeight.shareOf(weight()));
    if (const double share = looseWeight().shareOf(weight()); share > 0)
        for (int i = 0; i < 3; i++)
            for (int k = 0; k < 3; k++)
                box[i][k] += share * (sums.tally.box[i][k] / sums.tally.weight);
    return box;
}

std::vector<std::string> Average::prefixes() const {
    std::vector<std::string> names(channels->size());
    for (std::size_t c = 0; c < names.size(); c++)
        names[c] = channelPrefix(c);
    return names;
}

Record Average::save() const {
    Record record;
    const Tally& tally = sums.tally;
    record.setInteger("num_samples", tally.numSamples);
    record.setInteger("num_skipped", tally.numSkipped);
    if (!layout)
        return record;
    layout->save(record);
    if (fit)
        fit->save(record);
    record.setInteger("num_doubtful", tally.numDoubtful);
    record.set("frames", std::vector<std::int64_t>(tally.frames.begin(), tally.frames.end()));
    record.setVector("loose_weights", {weightUnit, tally.weight, tally.squaredWeight});
    record.setRows("loose_box", tally.box);
    record.setInteger("blocked_samples", blockedSamples);
    record.set("blocked_weights", std::vector{blockedWeight.sum, blockedWeight.effectiveSamples});
    record.setRows("blocked_box", blockedBox);
    record.setInteger("num_blocks", statistics[0].numBlocks);
    for (std::size_t c = 0; c < channels->size(); c++) {
        record.set(channelPrefix(c) + "sums", sums.values[c]);
        BlockStatistics(statistics[c]).moveTo(record, channelPrefix(c));
        if (isAutomatic)
            record.set(channelPrefix(c) + "blocked_mean", blockedMeans[c]);
    }
    if (isAutomatic)
        blockMeans.save(record, prefixes());
    return record;
}

void Average::restore(Record& record, int numParticles) {
    Tally& tally = sums.tally;
    tally.numSamples = record.getInteger("num_samples");
    tally.numSkipped = record.getInteger("num_skipped");
    if (!record.has("size"))
        return Record::require(tally.numSamples == 0, "size");
    const Grid& grid = layout.emplace(GridLayout::restore(record)).first.grid;
    fit = FitPlan::restore(record, numParticles);
    tally.numDoubtful = record.getInteger("num_doubtful");
    std::copy_n(record.take<std::int64_t>("frames", tally.frames.size()).begin(), tally.frames.size(),
                tally.frames.begin());
    const Vector3 looseWeights = record.getVector("loose_weights");
    weightUnit = looseWeights[0];
    tally.weight = looseWeights[1];
    tally.squaredWeight = looseWeights[2];
    tally.box = record.getBox("loose_box");
    blockedSamples = record.getInteger("blocked_samples");
    Record::require(blockedSamples >= 0 && blockedSamples <= tally.numSamples, "blocked_samples");
    const std::vector<double> weights = record.take<double>("blocked_weights", 2);
    blockedWeight = {weights[0], weights[1]};
    blockedBox = record.getBox("blocked_box");
    for (std::size_t c = 0; c < channels->size(); c++) {
        sums.values.push_back(record.take<double>(channelPrefix(c) + "sums", grid.numPoints()));
        statistics[c] = BlockStatistics::restore(record, channelPrefix(c), grid);
        if (isAutomatic && blockedSamples > 0)
            blockedMeans[c] = record.take<double>(channelPrefix(c) + "blocked_mean", grid.numPoints());
    }
    if (isAutomatic)
        blockMeans.restore(record, prefixes(), std::vector(channels->size(), grid.numPoints()));
}

}  // namespace PotMap
