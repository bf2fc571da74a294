#pragma once

#include <algorithm>
#include <cstddef>
#include <future>
#include <vector>

namespace PotMap {

/** The threads that share the host's work beside a device, for which one alone is too slow. */
inline constexpr int ThreadsBesideDevice = 4;

/** Call task(first, end) for parts of an array, none below `shortest`, on up to this many threads. The task must not
 * throw. */
template <class Task>
void forEachPart(std::size_t length, int numThreads, const Task& task, std::size_t shortest = 1 << 17) {
    const std::size_t numParts = std::clamp<std::size_t>(length / shortest, 1, numThreads);
    std::vector<std::future<void>> others;
    others.reserve(numParts - 1);
    for (std::size_t i = 1; i < numParts; i++)  // With both policies, get() does the work if no thread can be started.
        others.push_back(std::async(std::launch::async | std::launch::deferred, task, length * i / numParts,
                                    length * (i + 1) / numParts));
    task(std::size_t{0}, length / numParts);
    for (std::future<void>& other : others)
        other.get();
}

}  // namespace PotMap
