#include "ProbeHistory.h"

#include <algorithm>
#include <functional>

#include "potmap/core/BlockMeans.h"
#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

/** Rows are appended to a chunk up to this many numbers, so that short rows need no allocation each. */
constexpr std::size_t SmallChunk = 4096;

template <class T>
void reserveMore(std::vector<T>& values, std::size_t count) {
    if (values.size() + count > values.capacity())
        values.reserve(2 * values.size() + count);
}

}  // namespace

std::int64_t ProbeHistory::blockLength(std::int64_t numAttempts) {
    std::int64_t length = 1;
    while (numAttempts / length >= ProbeKernel::NumBlocks)
        length *= 2;
    return length;
}

int ProbeHistory::numUsedBlocks() const {
    const std::int64_t length = blockLength(numAttempts());
    return static_cast<int>((numAttempts() + length - 1) / length);
}

void ProbeHistory::reserve(std::size_t count) {
    reserveMore(steps, count);
    reserveMore(weights, count);
    reserveMore(skipped, count);
}

void ProbeHistory::add(const std::vector<Attempt>& attempts, ProbeKernel::Batch batch) {
    const std::int64_t before = numSamples();
    std::visit(
        [&](auto& rows) {
            std::size_t kept = 0;
            for (std::size_t i = 0; i < attempts.size(); i++) {
                if (batch.skipped[i] != 0) {
                    addSkipped();
                    continue;
                }
                if (kept < i)
                    std::copy_n(rows.data() + i * rowLength, rowLength, rows.data() + kept * rowLength);
                kept++;
                steps.push_back(attempts[i].step);
                weights.push_back(attempts[i].weight);
            }
            rows.resize(kept * rowLength);
            auto* last = chunks.empty() ? nullptr : std::get_if<std::decay_t<decltype(rows)>>(&chunks.back().rows);
            if (last != nullptr && last->size() + rows.size() <= SmallChunk) {
                last->insert(last->end(), rows.begin(), rows.end());
                chunks.back().numSamples += numSamples() - before;
            } else if (!rows.empty()) {
                rows.shrink_to_fit();
                chunks.push_back({before, numSamples() - before, std::move(rows)});
            }
        },
        batch.rows);
}

void ProbeHistory::discardRows(std::int64_t end) {
    firstRow = std::clamp(end, firstRow, numSamples());
    while (!chunks.empty() && chunks.front().firstSample + chunks.front().numSamples <= firstRow)
        chunks.pop_front();
}

void ProbeHistory::writeRows(Record& record, std::int64_t first) const {
    first = std::clamp(first, firstRow, numSamples());
    std::vector<double> series;
    reserveLargePages(series, (numSamples() - first) * rowLength);
    const auto isBefore = [&](const Chunk& chunk) { return chunk.firstSample + chunk.numSamples <= first; };
    for (auto chunk = std::partition_point(chunks.begin(), chunks.end(), isBefore); chunk != chunks.end(); ++chunk) {
        const std::size_t start = std::max<std::int64_t>(first - chunk->firstSample, 0) * rowLength;
        std::visit(
            [&](const auto& rows) { series.insert(series.end(), rows.data() + start, rows.data() + rows.size()); },
            chunk->rows);
    }
    record.setInteger("first_row", first);
    record.set("steps", std::vector<std::int64_t>(steps.begin() + first, steps.end()));
    record.set("weights", std::vector<double>(weights.begin() + first, weights.end()));
    record.set("series", std::move(series));
}

void ProbeHistory::writeWeights(Record& record) const {
    const std::int64_t length = blockLength(numAttempts());
    const auto samplesBefore = [&](std::int64_t attempt) {
        return attempt - (std::lower_bound(skipped.begin(), skipped.end(), attempt) - skipped.begin());
    };
    Weight total;
    std::vector<std::int64_t> blockSamples;
    std::vector<double> blockWeights;
    for (std::int64_t start = 0; start < numAttempts(); start += length) {
        const std::int64_t end = samplesBefore(std::min(start + length, numAttempts()));
        Weight weight;
        for (std::int64_t i = samplesBefore(start); i < end; i++)
            weight = weight + Weight{weights[i], weights[i] > 0 ? 1.0 : 0.0};
        total = total + weight;
        if (start + length <= numAttempts()) {
            blockSamples.push_back(end - samplesBefore(start));
            blockWeights.push_back(weight.sum);
        }
    }
    record.setInteger("num_samples", numSamples());
    record.setInteger("num_skipped", numSkipped());
    record.set("weight", total.sum);
    record.set("effective_samples", total.effectiveSamples);
    record.set("block_samples", std::move(blockSamples));
    record.set("block_weights", std::move(blockWeights));
}

void ProbeHistory::save(Record& record) const {
    writeRows(record, 0);
    record.set("steps", steps);
    record.set("weights", weights);
    record.set("skipped", skipped);
}

void ProbeHistory::restore(Record& record) {
    steps = std::move(record.get<std::vector<std::int64_t>>("steps"));
    weights = record.take<double>("weights", steps.size());
    skipped = std::move(record.get<std::vector<std::int64_t>>("skipped"));
    Record::require(std::adjacent_find(skipped.begin(), skipped.end(), std::greater_equal<>()) == skipped.end() &&
                        (skipped.empty() || (skipped.front() >= 0 && skipped.back() < numAttempts())),
                    "skipped");
    firstRow = record.getInteger("first_row");
    Record::require(firstRow >= 0 && firstRow <= numSamples(), "first_row");
    chunks.clear();
    chunks.push_back({firstRow, numRows(), record.take<double>("series", numRows() * rowLength)});
}

}  // namespace PotMap
