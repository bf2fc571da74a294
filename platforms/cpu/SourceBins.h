#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "potmap/host/HostSum.h"

namespace PotMap {

/** The sources of a region, sorted into equal boxes. Within a bin they keep their order. */
class SourceBins {
public:
    /** Sources outside the region are left out. The list must stay as it is while the bins are used. */
    void fill(const std::vector<Source>& sources, const Region& region, const Index3& counts);

    /** Call visit(source) for each source in the bins that overlap a region. */
    template <class Visit>
    void forEachAround(const Region& region, Visit visit) const {
        const Index3 low = binOf(region.low);
        const Index3 high = binOf(region.high);
        for (int x = low[0]; x <= high[0]; x++)
            for (int y = low[1]; y <= high[1]; y++) {
                const std::uint32_t end = starts[indexOf({x, y, high[2]}) + 1];
                for (std::uint32_t i = starts[indexOf({x, y, low[2]})]; i < end; i++) {
                    __builtin_prefetch(first + order[i + PrefetchDistance]);
                    visit(first[order[i]]);
                }
            }
    }

    std::size_t memory() const { return memoryOf(starts) + memoryOf(order) + memoryOf(keys); }

private:
    /** `order` is this much longer than the list. */
    static constexpr std::uint32_t PrefetchDistance = 16;

    Index3 binOf(const Vector3& position) const {
        Index3 bin;
        for (int k = 0; k < 3; k++)
            bin[k] = static_cast<int>(std::min(std::max(0.0, (position[k] - origin[k]) * density[k]), size[k] - 1.0));
        return bin;
    }
    std::uint32_t indexOf(const Index3& bin) const { return (bin[0] * size[1] + bin[1]) * size[2] + bin[2]; }

    Vector3 origin{};
    /** Bins per nm. */
    Vector3 density{};
    Index3 size{};
    const Source* first = nullptr;
    /** Where each bin begins in `order`. */
    std::vector<std::uint32_t> starts;
    std::vector<std::uint32_t> order;
    std::vector<std::uint32_t> keys;
};

/**
 * A stable counting sort: call place(i, rank) for each i whose key is below `numKeys`, and no key is above it.
 * Afterwards the ranks of key k run from starts[k] up to starts[k + 1].
 */
template <class Place>
void sortByKey(const std::vector<std::uint32_t>& keys, std::uint32_t numKeys, std::vector<std::uint32_t>& starts,
               Place place) {
    starts.assign(numKeys + 3, 0);
    for (const std::uint32_t key : keys)
        starts[key + 2]++;
    for (std::size_t k = 1; k < starts.size(); k++)
        starts[k] += starts[k - 1];
    for (std::uint32_t i = 0; i < keys.size(); i++)
        if (keys[i] < numKeys)
            place(i, starts[keys[i] + 1]++);
}

}  // namespace PotMap
