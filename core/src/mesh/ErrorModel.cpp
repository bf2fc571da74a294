#include "mesh/ErrorModel.h"

#include <algorithm>

#include "mesh/Transforms.h"

namespace PotMap {
namespace {

/** Wave numbers are spaced by this ratio, up to several times the Nyquist frequency of the finest mesh (1/nm). */
constexpr double WaveRatio = 1.015;
constexpr double LargestWaveNumber = 1200;

/** The spikes next to point charges would flatter the error, so the signal is taken as smeared by at least this (nm).
 */
constexpr double LeastSmearing = 0.015;

/**
 * The charge structure factor of water, relative to that of uncorrelated charges: perfect screening at long
 * wavelengths, then a steep rise to the peak near 30/nm.
 */
double waterStructure(double k) {
    const double ratio = std::pow(k / 156, 2) + std::pow(k / 27, 6);
    return ratio / (1 + ratio);
}

/** The volume of a shell of wave vectors, up to a constant factor. */
double shellVolume(double k) {
    return k * k * k * (WaveRatio - 1);
}

/** The aliased share for a wave of this length, averaged over its direction. */
double meanAliasedShare(int order, double cycles) {
    constexpr int numDirections = 12;
    double share = 0;
    for (int i = 0; i < numDirections; i++) {
        // The substitution cosine = 1 - t^2 crowds the directions near the axis, where the error is.
        const double t = (i + 0.5) / numDirections;
        share += 2 * t * aliasedShare(order, cycles * (1 - t * t)) / numDirections;
    }
    return std::min(1.0, 3 * share);
}

/** The same from a table, between whose entries it is a power law. */
double tabulatedAliasedShare(int order, double cycles) {
    constexpr double smallest = 1e-3;
    constexpr double logRatio = 0.02;
    constexpr int size = 400;
    static const auto tables = [] {
        std::array<std::array<double, size>, MAX_SPLINE_ORDER + 1> logarithms{};
        for (int tabulated = 4; tabulated <= MAX_SPLINE_ORDER; tabulated += 2)
            for (int i = 0; i < size; i++)
                logarithms[tabulated][i] = std::log(meanAliasedShare(tabulated, smallest * std::exp(i * logRatio)));
        return logarithms;
    }();
    const double position = std::min(std::log(cycles / smallest) / logRatio, size - 1.0);
    const int i = std::clamp(static_cast<int>(position), 0, size - 2);
    return std::exp(tables[order][i] + (position - i) * (tables[order][i + 1] - tables[order][i]));
}

/** Solve a positive definite system, given as rows with the right-hand side last. */
std::vector<double> solve(std::vector<std::vector<long double>> rows) {
    const std::size_t n = rows.size();
    for (std::size_t pivot = 0; pivot < n; pivot++)
        for (std::size_t i = 0; i < n; i++) {
            const long double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
            for (std::size_t j = pivot; j <= n; j++)
                rows[i][j] -= factor * rows[pivot][j];
        }
    std::vector<double> solution(n);
    for (std::size_t i = 0; i < n; i++)
        solution[i] = static_cast<double>(rows[i][n] / rows[i][i]);
    return solution;
}

}  // namespace

ErrorModel::ErrorModel(const PairKernel& kernel, double longestWave, bool isSelfScreening)
    : kernel(kernel), isSelfScreening(isSelfScreening) {
    const double extraSmearing2 = std::max(0.0, LeastSmearing * LeastSmearing - kernel.smearing * kernel.smearing);
    const double smallest = 1.6 * Pi / longestWave;
    const int count = std::max(50, static_cast<int>(std::log(LargestWaveNumber / smallest) / std::log(WaveRatio)));
    for (int i = 0; i < count; i++) {
        const double k = smallest * std::pow(WaveRatio, i);
        waveNumbers.push_back(k);
        spectrum.push_back(transform(kernel, k));
        signalPower += shellVolume(k) * structure(k) * std::pow(spectrum.back(), 2) * std::exp(-k * k * extraSmearing2);
    }
    signalPower = std::max(signalPower, 1e-40);
}

double ErrorModel::structure(double k) const {
    return isSelfScreening ? waterStructure(k) : 1;
}

const std::vector<double>& ErrorModel::weights(Orders orders, double step) {
    std::vector<double>& result = weightCache[{orders.spreading, orders.interpolation, step}];
    if (result.empty())
        for (const double k : waveNumbers) {
            // Spreading aliases uncorrelated charge into the wave; interpolation aliases the wave itself.
            const double cycles = k * step / (2 * Pi);
            const double spread = tabulatedAliasedShare(orders.spreading, cycles);
            const double read =
                orders.interpolation == orders.spreading ? spread : tabulatedAliasedShare(orders.interpolation, cycles);
            result.push_back(shellVolume(k) * (spread + read * structure(k) * (1 - spread)) / signalPower);
        }
    return result;
}

const ErrorModel::Basis& ErrorModel::basis(double radius) {
    Basis& result = basisCache[radius];
    if (result.empty())
        for (std::size_t i = 0; i < waveNumbers.size(); i++) {
            result.push_back(transformPowers(radius, MAX_SPLINE_ORDER, waveNumbers[i]));
            result[i][0] = spectrum[i] - transformInside(kernel, radius, waveNumbers[i]) +
                           kernel.nearPart(radius * radius) * result[i][0];
        }
    return result;
}

ErrorModel::Split ErrorModel::split(int order, double step, double radius) {
    const std::vector<double>& weight = weights({order, order}, step);
    double error2 = 0;
    if (radius == 0) {
        for (std::size_t i = 0; i < weight.size(); i++)
            error2 += weight[i] * spectrum[i] * spectrum[i];
        return {{}, std::sqrt(error2)};
    }

    // The error is quadratic in the polynomial's coefficients: minimise it by the normal equations.
    const int degree = order;
    const Basis& terms = basis(radius);
    std::vector<std::vector<long double>> equations(degree, std::vector<long double>(degree + 1));
    for (int row = 0; row < degree; row++) {
        for (int column = row; column <= degree; column++) {
            long double sum = 0;
            for (std::size_t i = 0; i < weight.size(); i++)
                sum += static_cast<long double>(weight[i]) * terms[i][row + 1] *
                       (column < degree ? terms[i][column + 1] : -terms[i][0]);
            equations[row][column] = sum;
            if (column < degree)
                equations[column][row] = sum;
        }
        equations[row][row] *= 1 + 1e-15L;
    }
    Remainder remainder{radius, solve(equations)};
    remainder.polynomial.insert(remainder.polynomial.begin(), kernel.nearPart(radius * radius));
    for (std::size_t i = 0; i < weight.size(); i++) {
        double smooth = terms[i][0];
        for (int j = 1; j <= degree; j++)
            smooth += remainder.polynomial[j] * terms[i][j];
        error2 += weight[i] * smooth * smooth;
    }
    return {remainder, std::sqrt(error2)};
}

double ErrorModel::gaussianError(Orders orders, double step, double sigma) {
    const std::vector<double>& weight = weights(orders, step);
    double error2 = 0;
    for (std::size_t i = 0; i < weight.size() && waveNumbers[i] * sigma < 12; i++)
        error2 += weight[i] * std::pow(transform(PairKernel{0, sigma, kernel.screening}, waveNumbers[i]), 2);
    return std::sqrt(error2);
}

double ErrorModel::screeningRadius(double sigma, double error) const {
    // By Parseval's theorem, a tail f(r) has the power 8 pi^3 times the integral of (r f)^2 dr in these units.
    double x = 2;
    while (8 * Pi * Pi * Pi * std::pow(std::erfc(x), 2) * std::sqrt(2) * sigma / (4 * x) > error * error * signalPower)
        x += 0.05;
    return std::sqrt(2) * sigma * x;
}

}  // namespace PotMap
