#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "potmap/internal/Memory.h"

namespace PotMap {

/** Zeros in large pages, in whole cache lines: a vector that straddles two lines takes twice as long. */
template <class T>
class AlignedArray {
public:
    AlignedArray() = default;
    explicit AlignedArray(std::size_t count) : lines(largeArray<Line>((count + PerLine - 1) / PerLine)) {}

    T* data() { return reinterpret_cast<T*>(lines.data()); }
    const T* data() const { return reinterpret_cast<const T*>(lines.data()); }
    bool empty() const { return lines.empty(); }
    std::size_t memory() const { return sizeof(Line) * lines.size(); }

private:
    static constexpr std::size_t PerLine = 64 / sizeof(T);
    struct alignas(64) Line {
        std::array<T, PerLine> values;
    };

    std::vector<Line> lines;
};

}  // namespace PotMap
