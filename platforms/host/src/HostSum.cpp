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
    sample.grid = frame.geometry.grid;
    sample.frame = frame.frame;
    sample.images.clear();
    sample.inCell.clear();
    sample.strays.clear();
    const Region reach = plan.reach(sample.grid);
    const bool hasCellMesh = plan.hasCellMesh();
    const bool needsImages = plan.needsImages();
    sample.images.reserve(needsImages ? layer.particles.size() : 0);
    for (const int i : layer.particles) {
        Source source{{}, strengthOf(frame, i)};
        if (source.charge == 0)
            continue;
        toGridFrame(&frame.frame, frame.positions[i].data(), source.position.data());
        if (!plan.periodic) {
            if (reach.contains(source.position))
                sample.images.push_back(source);
            else if (plan.mesh && plan.mesh->hasStrays)
                sample.strays.push_back(source);
            continue;
        }
        Vector3 inCell;
        toCellCoordinates(&frame.frame, source.position.data(), inCell.data());
        if (hasCellMesh)
            sample.inCell.push_back({inCell, source.charge});
        if (needsImages)
            forEachImage(frame.frame, inCell, reach,
                         [&](const Vector3& image) { sample.images.push_back({image, source.charge}); });
    }
    bin();
}

std::size_t SpaceSum::memory() const {
    return memoryOf(sample.images) + memoryOf(sample.inCell) + memoryOf(sample.strays);
}

std::array<double, 9> reciprocalRows(const MeshLevel& level, const Frame& frame) {
    std::array<double, 9> rows{};
    if (const auto& window = level.window)
        for (std::size_t k = 0; k < 3; k++)
            rows[4 * k] = 1 / window->period[k];
    else
        std::copy_n(frame.reciprocal, rows.size(), rows.begin());
    return rows;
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
