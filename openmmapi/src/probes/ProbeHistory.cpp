#include "probes/ProbeHistory.h"

#include <algorithm>
#include <functional>

#include "potmap/internal/Memory.h"

namespace PotMap {
namespace {

/** Rows are appended to a chunk up to this many numbers, so that short rows need no allocation each. */
constexpr std::size_t SmallChunk = 4096;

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
    log.reserve(count);
    if (skipped.size() + count > skipped.capacity())
        skipped.reserve(2 * skipped.size() + count);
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
                log.add(attempts[i].step, attempts[i].weight);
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
    log.write(record, first);
    writeSeries(record, first);
}

void ProbeHistory::writeSeries(Record& record, std::int64_t first) const {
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
    std::vector<double> blockEffectiveSamples;
    for (std::int64_t start = 0; start < numAttempts(); start += length) {
        const std::int64_t end = samplesBefore(std::min(start + length, numAttempts()));
        const Weight weight = log.weigh(samplesBefore(start), end);
        total = total + weight;
        if (start + length <= numAttempts()) {
            blockSamples.push_back(end - samplesBefore(start));
            blockWeights.push_back(weight.sum);
            blockEffectiveSamples.push_back(weight.effectiveSamples);
        }
    }
    record.setInteger("num_samples", numSamples());
    record.setInteger("num_skipped", numSkipped());
    record.set("weight", total.sum);
    record.set("effective_samples", total.effectiveSamples);
    record.set("block_samples", std::move(blockSamples));
    record.set("block_weights", std::move(blockWeights));
    record.set("block_effective_samples", std::move(blockEffectiveSamples));
}

void ProbeHistory::save(Record& record) const {
    log.save(record);
    writeSeries(record, firstRow);
    record.set("skipped", skipped);
}

void ProbeHistory::restore(Record& record) {
    log.restore(record);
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
