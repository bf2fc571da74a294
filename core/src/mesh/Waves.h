#pragma once

// The reciprocal half of an exact Ewald sum.

#include <algorithm>
#include <complex>
#include <vector>

#include "mesh/Transforms.h"
#include "potmap/core/multipoles/Multipole.h"

namespace PotMap {

/**
 * The width of the Gaussian charges that the waves should carry, if there is this much work for each image of all
 * pairs and for each wave. Pairs take time in proportion to the cube of the width, and waves to its inverse.
 */
inline double balanceSplit(const PairKernel& kernel, const Frame& frame, double pairWork, double waveWork) {
    constexpr double widest = 5;  // in Debye lengths; beyond it the pairs have faded anyway
    const double cellVolume = determinant(frame.cell);
    const double pairTime = pairWork / cellVolume * 4 * Pi / 3;
    const double waveTime = waveWork * cellVolume / (12 * Pi * Pi);
    const double width = std::pow(waveTime / pairTime, 1.0 / 6);
    return std::max(kernel.screening > 0 ? std::min(width, widest / kernel.screening) : width, kernel.smearing);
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
                        const double* r = frame.reciprocal;
                        for (int k = 0; k < 3; k++)
                            vectors[k].push_back(2 * Pi * (a * r[k] + b * r[3 + k] + c * r[6 + k]));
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

    void addSource(const Multipole& source, double share) {
        const double charge = source.charge;
        const Vector3 d = source.moments.dipole;
        const std::array<double, 9> q = source.moments.quadrupole;
        forEachWave(source.position, share, [&](std::size_t wave, double cosine, double sine) {
            const double x = vectors[0][wave], y = vectors[1][wave], z = vectors[2][wave];
            const double even =
                charge - x * (x * q[0] + 2 * (y * q[1] + z * q[2])) - y * (y * q[4] + 2 * z * q[5]) - z * z * q[8];
            const double odd = x * d[0] + y * d[1] + z * d[2];
            real[wave] += even * cosine - odd * sine;
            imaginary[wave] += even * sine + odd * cosine;
        });
    }

    void addReadingAt(const Vector3& point, PointReading& reading) {
        PointReading sum{};
        forEachWave(point, 1, [&](std::size_t wave, double cosine, double sine) {
            sum[0] += factors[wave] * (real[wave] * cosine + imaginary[wave] * sine);
            const double slope = factors[wave] * (real[wave] * sine - imaginary[wave] * cosine);
            for (int k = 0; k < 3; k++)
                sum[k + 1] += slope * vectors[k][wave];
        });
        for (int i = 0; i < 4; i++)
            reading[i] += sum[i];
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
    std::array<std::vector<double>, 3> cosines, sines, vectors;
    std::vector<Row> rows;
    std::vector<double> factors, real, imaginary;
};

}  // namespace PotMap
