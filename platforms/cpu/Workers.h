#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>

#include "openmm/internal/ContextImpl.h"
#include "openmm/internal/ThreadPool.h"

namespace PotMap {

/**
 * As many threads as the Context has, or as the CPU platform would give it.
 *
 * They are not the Context's own pool, which serves one caller at a time: another thread may read the map, and so
 * start a convolution, while the Context computes forces.
 */
class Workers {
public:
    Workers(const OpenMM::Platform& cpuPlatform, OpenMM::ContextImpl& context);

    int size() const { return pool ? pool->getNumThreads() : 1; }

    /** Call task(index, thread) for each index below `count`, in any order. Tasks must not throw. */
    template <class Task>
    void forEach(std::size_t count, const Task& task) {
        std::atomic<std::size_t> next{0};
        const auto work = [&](int thread) {
            for (std::size_t index = next++; index < count; index = next++)
                task(index, thread);
        };
        if (!pool || count < 2)
            return work(0);
        pool->execute([&work](OpenMM::ThreadPool& /*pool*/, int thread) { work(thread); });
        pool->waitForThreads();
    }

    /** Cut `numPlanes` planes into slabs, and call task(first, end, thread) for each. */
    template <class Task>
    void forEachSlabWithThread(int numPlanes, const Task& task) {
        const std::size_t numSlabs = size() == 1 ? 1 : std::min(2 * size(), numPlanes);
        const auto firstOf = [&](std::size_t slab) { return static_cast<int>(numPlanes * slab / numSlabs); };
        forEach(numSlabs, [&](std::size_t slab, int thread) { task(firstOf(slab), firstOf(slab + 1), thread); });
    }

    /** The same for task(first, end). */
    template <class Task>
    void forEachSlab(int numPlanes, const Task& task) {
        forEachSlabWithThread(numPlanes, [&](int first, int end, int /*thread*/) { task(first, end); });
    }

private:
    /** None if the caller is the only thread. */
    std::unique_ptr<OpenMM::ThreadPool> pool;
};

}  // namespace PotMap
