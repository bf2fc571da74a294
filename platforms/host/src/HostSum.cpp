#include "potmap/host/HostSum.h"

#include <algorithm>

namespace PotMap {

void HostSum::prepare(const HostFrame& frame, double* values) {
    if (backlog.isDueBefore(frame.geometry, boxSlack()))
        finish(values);
    const Box& box = frame.geometry.box;
    enterBox(box, backlog.size() > 0 ? findStretch(backlog.geometry().box, box) : Vector3(), values);
    place(frame);
}

double HostSum::add(const HostFrame& frame, double* values) {
    const double numPairs = accumulate(frame, values);
    if (backlog.add(frame.geometry))
        finish(values);
    return numPairs;
}

void HostSum::finish(double* values) {
    if (backlog.size() == 0)
        return;
    catchUp(values);
    convolve(backlog.geometry(), values);
    backlog.clear();
}

void SpaceSum::place(const HostFrame& frame) {
    sample.list(plan, layer, frame, [&](int particle, Source& source) {
        source.charge = strengthOf(frame, particle);
        return source.charge != 0;
    });
    bin();
}

std::size_t SpaceSum::memory() const {
    return memoryOf(sample.images) + memoryOf(sample.inCell) + memoryOf(sample.strays);
}

void addStrays(const HostSample& sample, const PairKernel& kernel, int x, double* potential) {
    const Grid& grid = sample.grid;
    for (const Source& stray : sample.strays)
        for (int y = 0; y < grid.size[1]; y++)
            for (int z = 0; z < grid.size[2]; z++) {
                const Vector3 d =
                    difference({x * grid.spacing[0], y * grid.spacing[1], z * grid.spacing[2]}, stray.position);
                const double r2 = std::min(d[0] * d[0] + d[1] * d[1] + d[2] * d[2], 1e300);
                potential[grid.index(x, y, z)] += stray.charge * kernel(r2);
            }
}

}  // namespace PotMap
