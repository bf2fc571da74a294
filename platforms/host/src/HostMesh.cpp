#include "potmap/host/HostMesh.h"

#include <algorithm>

namespace PotMap {

template <class Visit>
void HostMesh::forEachNode(const Vector3& periods, Visit visit) {
    std::array<std::array<double, MAX_SPLINE_ORDER>, 3> weights{};
    std::array<std::array<std::size_t, MAX_SPLINE_ORDER>, 3> nodes{};
    for (int axis = 0; axis < 3; axis++) {
        const int size = level.size[axis];
        const int first = locateOnMesh(order, size, periods[axis], weights[axis].data());
        for (int i = 0; i < order; i++)
            nodes[axis][i] = first + i < size ? first + i : first + i - size;
    }
    for (int x = 0; x < order; x++)
        for (int y = 0; y < order; y++) {
            double* row = values() + (nodes[0][x] * level.size[1] + nodes[1][y]) * level.size[2];
            for (int z = 0; z < order; z++)
                visit(row[nodes[2][z]], weights[0][x] * weights[1][y] * weights[2][z]);
        }
}

void HostMesh::spread(const HostSample& sample) {
    const auto& window = level.window;
    for (const Source& source : window ? sample.images : sample.inCell) {
        Vector3 periods = source.position;
        if (window) {
            if (!window->region.contains(source.position))
                continue;
            for (int k = 0; k < 3; k++)
                periods[k] /= window->period[k];
        }
        forEachNode(periods, [&](double& value, double weight) { value += weight * source.charge; });
    }
}

void HostMesh::solve(const Frame& frame) {
    const std::array<double, 9> rows = reciprocalRows(level, frame);
    const double inverseVolume = determinant(rows.data());
    fft.forward();
    std::complex<double>* mode = fft.modes();
    for (int x = 0; x < level.size[0]; x++)
        for (int y = 0; y < level.size[1]; y++)
            for (int z = 0; z <= level.size[2] / 2; z++) {
                const double k2 = squaredWaveNumber(rows.data(), signedFrequency(x, level.size[0]),
                                                    signedFrequency(y, level.size[1]), z);
                *mode++ *= inverseVolume * level.spectrum(k2) * level.sharpening[0][x] * level.sharpening[1][y] *
                           level.sharpening[2][z];
            }
    fft.backward();
}

void HostMesh::interpolate(const HostSample& sample, double* potential) {
    const std::array<double, 9> rows = reciprocalRows(level, sample.frame);
    const Grid& grid = sample.grid;
    for (int x = 0; x < grid.size[0]; x++)
        for (int y = 0; y < grid.size[1]; y++)
            for (int z = 0; z < grid.size[2]; z++) {
                const Vector3 point{x * grid.spacing[0], y * grid.spacing[1], z * grid.spacing[2]};
                Vector3 periods;
                multiply(rows.data(), point.data(), periods.data());
                double sum = 0;
                forEachNode(periods, [&](double value, double weight) { sum += weight * value; });
                potential[grid.index(x, y, z)] += sum;
            }
}

MeshView HostMesh::view() {
    const std::size_t rowLength = level.size[2];
    return {values(), {0, 1, 2}, level.size[1] * rowLength, rowLength};
}

void HostMesh::convolve(const HostSample& sample, double* potential) {
    solve(sample.frame);
    interpolate(sample, potential);
    std::fill_n(values(), level.numNodes(), 0);
}

}  // namespace PotMap
