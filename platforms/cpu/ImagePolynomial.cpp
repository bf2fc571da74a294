#include "ImagePolynomial.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace PotMap {
namespace {

constexpr int N = ImagePolynomial::NodesPerAxis;

/** A degree is dropped if the field of each term is below this many tolerances of that of a charge one side of the box
 * away. */
constexpr double NegligibleShare = 0.5;

using Matrix = std::array<std::array<double, N>, N>;

struct Basis {
    Basis() {
        for (int i = 0; i < N; i++) {
            const double angle = M_PI * (i + 0.5) / N;
            nodes[i] = (1 + std::cos(angle)) / 4;
            for (int degree = 0; degree < N; degree++)
                toChebyshev[i][degree] = (degree > 0 ? 2.0 : 1.0) / N * std::cos(degree * angle);
        }
        toPowers[0][0] = toPowers[1][1] = 1;
        for (int degree = 2; degree < N; degree++)
            for (int power = 0; power <= degree; power++)
                toPowers[degree][power] =
                    (power > 0 ? 2 * toPowers[degree - 1][power - 1] : 0) - toPowers[degree - 2][power];
    }

    std::array<double, N> nodes{};
    /** Indexed [from][to]. */
    Matrix toChebyshev{}, toPowers{};
};

const Basis& basis() {
    static const Basis shared;
    return shared;
}

/** Call visit(index, i, j, k) with the three degrees falling. */
template <class Visit>
void forEachTerm(Visit visit) {
    for (int i = N - 1; i >= 0; i--)
        for (int j = N - 1; j >= 0; j--)
            for (int k = N - 1; k >= 0; k--)
                visit((i * N + j) * N + k, i, j, k);
}

/** Apply a matrix along each axis. A pass takes the first index and leaves its result as the last. */
void transform(const Matrix& matrix, std::vector<double>& values) {
    std::vector<double> result(values.size());
    for (int axis = 0; axis < 3; axis++) {
        for (int rest = 0; rest < N * N; rest++) {
            std::array<double, N> sums{};
            for (int from = 0; from < N; from++)
                for (int to = 0; to < N; to++)
                    sums[to] += matrix[from][to] * values[from * N * N + rest];
            std::copy(sums.begin(), sums.end(), &result[static_cast<std::size_t>(rest) * N]);
        }
        values.swap(result);
    }
}

}  // namespace

Vector3 ImagePolynomial::node(int index) {
    const std::array<double, N>& nodes = basis().nodes;
    return {nodes[index / (N * N)], nodes[index / N % N], nodes[index % N]};
}

std::optional<ImagePolynomial> ImagePolynomial::fit(std::vector<double> potentials, const Vector3& sides,
                                                    double tolerance) {
    std::vector<double> terms = std::move(potentials);
    transform(basis().toChebyshev, terms);

    const double negligible = NegligibleShare * tolerance / std::pow(sides[0] * sides[1] * sides[2], 2.0 / 3);
    ImagePolynomial result{LeastDegree, {}};
    // Chebyshev's polynomial of degree n has a typical slope of n, and t changes by 4 along a side.
    const Vector3 slopes{4 / sides[0], 4 / sides[1], 4 / sides[2]};
    forEachTerm([&](int index, int i, int j, int k) {
        const double x = i * slopes[0], y = j * slopes[1], z = k * slopes[2];
        if (i + j + k > result.degree &&
            terms[index] * terms[index] * (x * x + y * y + z * z) > negligible * negligible)
            result.degree = i + j + k;
    });
    if (result.degree > MostDegree)
        return std::nullopt;

    forEachTerm([&](int index, int i, int j, int k) { terms[index] *= i + j + k <= result.degree ? 1 : 0; });
    transform(basis().toPowers, terms);
    forEachTerm([&](int index, int i, int j, int k) {
        if (i + j + k <= result.degree)
            result.coefficients.push_back(static_cast<float>(terms[index]));
    });
    return result;
}

}  // namespace PotMap
