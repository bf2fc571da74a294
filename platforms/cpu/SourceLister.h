#pragma once

#include <vector>

#include "Loops.h"

namespace PotMap {

/** Appends one sample's sources to lists, as SampleOf::list() finds them, but a block at a time and with vectors. */
class SourceLister {
public:
    /** The lists have the sample's grid and frame. All arguments must outlive this. */
    SourceLister(const SumPlan& plan, const Loops& loops, HostSample& lists);

    void add(const Vector3& position, double strength) {
        for (int k = 0; k < 3; k++)
            block.position[k][block.size] = position[k];
        block.charge[block.size] = strength;
        block.size += strength != 0 ? 1 : 0;
        if (block.size == SourceBlock::Capacity)
            flush();
    }

    /** Call this after the last source. */
    void flush();

private:
    void listImages();
    void listStrays();
    /** Append the block's sources that are within reach once they are moved by `shift`. */
    void listWithinReach(const Vector3& shift);

    const SumPlan& plan;
    const Loops& loops;
    HostSample& lists;
    Region reach;
    ImageBounds bounds{};
    SourceBlock block{};
    std::array<Source, SourceBlock::Capacity> found{};
};

}  // namespace PotMap
