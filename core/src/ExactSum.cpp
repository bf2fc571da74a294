#include "potmap/core/ExactSum.h"

#include <algorithm>
#include <complex>

#include "Transforms.h"

namespace PotMap {
namespace {

/** The time of a pair, in units of one source's part in one wave. */
constexpr double PairCost = 14;
/** The widest Gaussian that a screened sum is split at, in Debye lengths. Beyond it the pairs have faded anyway. */
constexpr double WidestSplit = 5;

/** The points within a distance of each cell of a coarse lattice. */
class PointCells {
public:
    PointCells(const std::vector<Vector3>& points, double reach)
        : region(boundingRegion(points, allIndices(points.size())).padded(reach)) {
        for (int k = 0; k < 3; k++) {
            lattice.size[k] = static_cast<int>(std::clamp(3 * region.extent()[k] / reach, 1.0, 32.0));
            lattice.spacing[k] = region.extent()[k] / lattice.size[k];
        }
        cells.resize(lattice.numPoints());
        for (std::size_t i = 0; i < points.size(); i++) {
            const Region around = Region{points[i], points[i]}.padded(reach);
            const Index3 low = cellOf(around.low);
            const Index3 high = cellOf(around.high);
            const auto gap2 = [&](int k, int cell) {
                const double offset = points[i][k] - region.low[k] - (cell + 0.5) * lattice.spacing[k];
                return std::pow(std::max(0.0, std::abs(offset) - lattice.spacing[k] / 2), 2);
            };
            for (int x = low[0]; x <= high[0]; x++)
                for (int y = low[1]; y <= high[1]; y++)
                    for (int z = low[2]; z <= high[2]; z++)
                        if (gap2(0, x) + gap2(1, y) + gap2(2, z) <= reach * reach)
                            cells[lattice.index(x, y, z)].push_back(static_cast<int>(i));
        }
    }

    const std::vector<int>& near(const Vector3& position) const {
        const auto [x, y, z] = cellOf(position);
        return cells[lattice.index(x, y, z)];
    }

    const Region region;

private:
    Index3 cellOf(const Vector3& position) const {
        Index3 cell;
        for (int k = 0; k < 3; k++)
            cell[k] = static_cast<int>(
                std::clamp((position[k] - region.low[k]) / lattice.spacing[k], 0.0, lattice.size[k] - 1.0));
        return cell;
    }

    Grid lattice;
    std::vector<std::vector<int>> cells;
};

double squaredDistance(const Vector3& a, const Vector3& b) {
    const Vector3 d = difference(a, b);
    return d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
}

/** Add strength times f(r^2) for the pairs within reach. Away from a source, f is smooth enough for a table. */
template <class Function>
void addPairs(const Scene& scene, const std::vector<Vector3>& points, double reach, const Function& function,
              std::vector<double>& sums) {
    constexpr int numSteps = 8192;
    constexpr int firstStep = numSteps / 32;
    const double stepsPerArea = numSteps / (reach * reach);
    std::vector<double> table(numSteps + 3);
    for (int i = firstStep; i < numSteps + 3; i++)
        table[i] = function((i - 1) / stepsPerArea);
    const PointCells cells(points, reach);
    scene.forEachIn(cells.region, [&](const Vector3& position, double strength) {
        for (const int point : cells.near(position)) {
            const double r2 = squaredDistance(points[point], position);
            const double steps = r2 * stepsPerArea;
            if (steps >= numSteps)
                continue;
            const int i = static_cast<int>(steps);
            sums[point] += strength * (i < firstStep ? function(r2)
                                                     : interpolateCubic(steps - i, table[i], table[i + 1], table[i + 2],
                                                                        table[i + 3]));
        }
    });
}

/** Half of the cell's waves up to a wave number, in rows along the third reciprocal vector. */
class Waves {
public:
    template <class Spectrum>
    Waves(const Frame& frame, double largest, const Spectrum& spectrum) : frame(frame) {
        for (int k = 0; k < 3; k++) {
            const Vector3 edge{frame.cell[3 * k], frame.cell[3 * k + 1], frame.cell[3 * k + 2]};
            limits[k] = static_cast<int>(largest * length(edge) / (2 * Pi));
            cosines[k].resize(2 * limits[k] + 1);
            sines[k].resize(2 * limits[k] + 1);
        }
        for (int a = 0; a <= limits[0]; a++)
            for (int b = -limits[1]; b <= limits[1]; b++) {
                Row row{a + limits[0], b + limits[1], 0, 0, factors.size()};
                for (int c = -limits[2]; c <= limits[2]; c++)
                    if (const double k2 = squaredWaveNumber(frame.reciprocal, a, b, c); k2 <= largest * largest) {
                        row.firstC = row.count++ == 0 ? c + limits[2] : row.firstC;
                        factors.push_back((a == 0 ? 1 : 2) * spectrum(std::sqrt(k2)) * determinant(frame.reciprocal));
                    }
                if (row.count > 0)
                    rows.push_back(row);
            }
        real.resize(factors.size());
        imaginary.resize(factors.size());
    }

    void addSource(const Source& source) {
        forEachWave(source.position, source.charge, [&](std::size_t wave, double cosine, double sine) {
            real[wave] += cosine;
            imaginary[wave] += sine;
        });
    }

    double valueAt(const Vector3& point) {
        double sum = 0;
        forEachWave(point, 1, [&](std::size_t wave, double cosine, double sine) {
            sum += factors[wave] * (real[wave] * cosine + imaginary[wave] * sine);
        });
        return sum;
    }

private:
    /** Its frequencies are indices into the tables of phases. */
    struct Row {
        int a, b, firstC, count;
        std::size_t firstWave;
    };

    /** Call visit(wave, real, imaginary) with the amplitude times exp(i k.position). */
    template <class Visit>
    void forEachWave(const Vector3& position, double amplitude, const Visit& visit) {
        Vector3 inCell;
        toCellCoordinates(&frame, position.data(), inCell.data());
        for (int k = 0; k < 3; k++) {
            const std::complex<double> step = std::polar(1.0, 2 * Pi * inCell[k]);
            double cosine = k == 0 ? amplitude : 1;
            double sine = 0;
            for (int n = 0; n <= limits[k]; n++) {
                cosines[k][limits[k] - n] = cosines[k][limits[k] + n] = cosine;
                sines[k][limits[k] - n] = -sine;
                sines[k][limits[k] + n] = sine;
                const double next = cosine * step.real() - sine * step.imag();
                sine = cosine * step.imag() + sine * step.real();
                cosine = next;
            }
        }
        for (const Row& row : rows) {
            const double cosine = cosines[0][row.a] * cosines[1][row.b] - sines[0][row.a] * sines[1][row.b];
            const double sine = cosines[0][row.a] * sines[1][row.b] + sines[0][row.a] * cosines[1][row.b];
            const double* alongCosines = &cosines[2][row.firstC];
            const double* alongSines = &sines[2][row.firstC];
#pragma GCC ivdep
            for (int c = 0; c < row.count; c++)
                visit(row.firstWave + c, cosine * alongCosines[c] - sine * alongSines[c],
                      cosine * alongSines[c] + sine * alongCosines[c]);
        }
    }

    const Frame& frame;
    Index3 limits{};
    std::array<std::vector<double>, 3> cosines, sines;
    std::vector<Row> rows;
    std::vector<double> factors, real, imaginary;
};

void addEwaldSum(const PairKernel& kernel, const Scene& scene, const std::vector<Vector3>& points, double accuracy,
                 std::vector<double>& sums) {
    const double widths = std::sqrt(-2 * std::log(accuracy));
    const double cellVolume = determinant(scene.frame.cell);
    const auto numSources = static_cast<double>(scene.sources.size());
    const auto numPoints = static_cast<double>(points.size());
    // Pairs take time in proportion to the cube of the width, and waves to its inverse.
    const double pairTime = PairCost * numPoints * numSources / cellVolume * 4 * Pi / 3;
    const double waveTime = (numSources + numPoints) * cellVolume / (12 * Pi * Pi);
    double width = std::pow(waveTime / pairTime, 1.0 / 6);
    if (kernel.screening > 0)
        width = std::min(width, WidestSplit / kernel.screening);
    width = std::max(width, kernel.smearing);

    const PairKernel wide{0, width, kernel.screening};
    const double widening = (width * width - kernel.smearing * kernel.smearing) / 2;
    const double share = std::exp(-widening * kernel.screening * kernel.screening);
    if (widening > 0)
        addPairs(scene, points, widths * width, [&](double r2) { return kernel(r2) - share * wide(r2); }, sums);
    // Without salt, the zero mode cancels the mean of the pairs.
    Waves waves(scene.frame, widths / width, [&](double k) {
        return k == 0 && kernel.screening == 0 ? -4 * Pi * widening : share * transform(wide, k);
    });
    for (const Source& source : scene.sources)
        waves.addSource(source);
    for (std::size_t i = 0; i < points.size(); i++)
        sums[i] += waves.valueAt(points[i]);
}

}  // namespace

std::vector<double> exactSum(const PairKernel& kernel, const Scene& scene, const std::vector<Vector3>& points,
                             double accuracy) {
    std::vector<double> sums(points.size());
    if (scene.sources.empty())
        return sums;
    if (kernel.cutoff > 0) {
        addPairs(scene, points, kernel.cutoff, kernel, sums);
    } else if (scene.periodic) {
        addEwaldSum(kernel, scene, points, accuracy, sums);
    } else {
        // Beyond this many widths a Gaussian charge acts as a point, which is much quicker.
        const double far2 = std::pow(kernel.smearing * (8 + kernel.screening * kernel.smearing), 2);
        const PairKernel point{0, 0, kernel.screening};
        const double farShare = std::exp(std::pow(kernel.screening * kernel.smearing, 2) / 2);
        for (const Source& source : scene.sources)
            for (std::size_t i = 0; i < points.size(); i++) {
                const double r2 = std::min(squaredDistance(points[i], source.position), 1e300);
                sums[i] +=
                    source.charge * (r2 > far2 + COINCIDENT_DISTANCE_SQUARED ? farShare * point(r2) : kernel(r2));
            }
    }
    return sums;
}

}  // namespace PotMap
