#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace PotMap {

/** Throw, naming the size, if `bytes` is more than the `available` bytes of `place`. */
void requireMemory(double bytes, double available, const std::string& place);

/** The bytes of the host's physical memory, or the part of it to which `ulimit -m` holds this job. */
double hostMemory();

/** As requireMemory, for the host's physical memory. */
void requireHostMemory(double bytes);

/** Ask for large pages where this memory is yet untouched. The advice may be ignored. */
void adviseLargePages(void* start, std::size_t bytes);

/** Reserve room in large pages, which are quicker to fault in and to reach at scattered places. */
template <class T>
void reserveLargePages(std::vector<T>& values, std::size_t count) {
    values.reserve(count);
    adviseLargePages(values.data(), count * sizeof(T));
}

/** An array of zeros in large pages. */
template <class T>
std::vector<T> largeArray(std::size_t count) {
    std::vector<T> values;
    reserveLargePages(values, count);
    values.resize(count);
    return values;
}

}  // namespace PotMap
