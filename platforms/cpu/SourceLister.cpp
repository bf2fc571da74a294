#include "SourceLister.h"

namespace PotMap {

SourceLister::SourceLister(const SumPlan& plan, const Loops& loops, HostSample& lists)
    : plan(plan), loops(loops), lists(lists), reach(plan.reach(lists.grid)) {
    if (plan.periodic && plan.needsImages())
        boundImages(&lists.frame, reach.low.data(), reach.high.data(), &bounds);
}

void SourceLister::flush() {
    loops.moveToGrid(lists.frame, block);
    if (plan.periodic) {
        loops.wrapIntoCell(lists.frame, block, found.data());
        if (plan.hasCellMesh())
            lists.inCell.insert(lists.inCell.end(), found.begin(), found.begin() + block.size);
        if (plan.needsImages())
            listImages();
    } else {
        listWithinReach({});
        if (plan.mesh->hasStrays)
            listStrays();
    }
    block.size = 0;
}

void SourceLister::listImages() {
    for (int c = bounds.firstCell[2]; c <= bounds.lastCell[2]; c++)
        for (int b = bounds.firstCell[1]; b <= bounds.lastCell[1]; b++)
            for (int a = bounds.firstCell[0]; a <= bounds.lastCell[0]; a++) {
                const Vector3 cell{static_cast<double>(a), static_cast<double>(b), static_cast<double>(c)};
                Vector3 shift;
                multiplyTransposed(lists.frame.cell, cell.data(), shift.data());
                listWithinReach(shift);
            }
}

void SourceLister::listStrays() {
    for (std::size_t i = 0; i < block.size; i++)
        if (const Vector3 position = block.positionOf(i); !reach.contains(position))
            lists.strays.push_back({position, block.charge[i]});
}

void SourceLister::listWithinReach(const Vector3& shift) {
    const std::size_t count = loops.selectSources(block, shift, reach, found.data());
    lists.images.insert(lists.images.end(), found.begin(), found.begin() + count);
}

}  // namespace PotMap
