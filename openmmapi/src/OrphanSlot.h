#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "potmap/core/Average.h"
#include "potmap/core/SamplingRule.h"
#include "potmap/core/Settings.h"

namespace PotMap {

/** The average of an Impl that was destroyed, perhaps by Context::reinitialize(). */
struct Orphan {
    /** Only compared, never followed. */
    const void* context;
    std::int64_t step;
    double time;
    Description settings;
    SamplingRule rule;
    Average average;
};

/** Holds a Force's latest orphan. Contexts on several threads share it. */
class OrphanSlot {
public:
    void put(Orphan latest) {
        const std::scoped_lock lock(mutex);
        orphan = std::move(latest);
        generation++;
    }

    /** Changes with every put(). An Impl notes it when it is made: a later orphan cannot be its predecessor. */
    std::int64_t getGeneration() {
        const std::scoped_lock lock(mutex);
        return generation;
    }

    std::optional<Orphan> take(std::int64_t notedGeneration, const void* context) {
        const std::scoped_lock lock(mutex);
        if (notedGeneration != generation || !orphan || orphan->context != context)
            return std::nullopt;
        return std::exchange(orphan, std::nullopt);
    }

private:
    std::mutex mutex;
    std::optional<Orphan> orphan;
    std::int64_t generation = 0;
};

}  // namespace PotMap
