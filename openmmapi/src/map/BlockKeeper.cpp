#include "map/BlockKeeper.h"

#include <limits>

#include "potmap/core/Parts.h"

namespace PotMap {

BlockKeeper::~BlockKeeper() {
    kernel.leaveSums();
    if (ending.valid())
        ending.wait();  // The device may still be writing to the host's memory.
}

void BlockKeeper::addSamples(int count, bool haveWeight) {
    samplesInBlock += count;
    hasWeight = hasWeight || haveWeight;
    endFullBlock();
}

std::int64_t BlockKeeper::roomInBlock() const {
    return blockLength == 0 ? std::numeric_limits<std::int64_t>::max() : blockLength - samplesInBlock;
}

void BlockKeeper::endFullBlock() {
    if (roomInBlock() > 0)
        return;
    awaitBlock();
    count();
    samplesInBlock = average.numLooseSamples();
    blockLength = average.samplesPerBlock();
    if (roomInBlock() > 0)
        return;

    if (poisson) {
        poisson->collect(average.sums);
        poisson->expire();  // Blocks that shared a solution would seem to agree.
    }
    std::function<void()> receive;
    if (needsCollection) {
        receive = kernel.beginCollection(average.sums);
        average.fit->offsets = average.sums.fitOffsets;
        needsCollection = false;
    }
    std::function<void()> moveValues;
    try {
        moveValues = average.endBlock(receive ? ThreadsBesideDevice : 1);
    } catch (...) {
        if (receive)
            receive();
        throw;
    }
    samplesInBlock = 0;
    hasWeight = false;
    if (!receive)
        return moveValues();
    // With both policies, awaitBlock() does the work if no thread can be started.
    ending = std::async(std::launch::async | std::launch::deferred, [receive, moveValues] {
        receive();
        moveValues();
    });
}

void BlockKeeper::awaitBlock() {
    if (ending.valid())
        ending.get();
}

void BlockKeeper::count() {
    if (needsCollection)
        kernel.count(average.sums);
}

void BlockKeeper::collect() {
    awaitBlock();
    if (needsCollection) {
        kernel.collect(average.sums);
        average.fit->offsets = average.sums.fitOffsets;
        needsCollection = false;
    }
    if (poisson)
        poisson->collect(average.sums);
}

void BlockKeeper::replace(Average other) {
    awaitBlock();
    kernel.leaveSums();
    average = std::move(other);
    restart();
}

void BlockKeeper::restart() {
    needsCollection = false;
    samplesInBlock = average.numLooseSamples();
    blockLength = average.samplesPerBlock();
    hasWeight = average.sums.tally.weight > 0;
}

}  // namespace PotMap
