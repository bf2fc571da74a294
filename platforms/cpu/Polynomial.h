#pragma once

#include <cmath>
#include <vector>

namespace PotMap {

/**
 * The coefficients, from the constant up, of the polynomial that equals a function at the Chebyshev points of
 * [low, high]. It is nearly the best of its degree there, and a polynomial of no higher degree is reproduced.
 */
template <class Function>
std::vector<double> fitPolynomial(int degree, double low, double high, const Function& function) {
    const int count = degree + 1;
    std::vector<double> points(count);
    std::vector<double> coefficients(count);
    for (int i = 0; i < count; i++) {
        points[i] = (low + high + (high - low) * std::cos(std::acos(-1.0) * (i + 0.5) / count)) / 2;
        coefficients[i] = function(points[i]);
    }
    // Newton's divided differences, and then his form multiplied out.
    for (int k = 1; k < count; k++)
        for (int i = degree; i >= k; i--)
            coefficients[i] = (coefficients[i] - coefficients[i - 1]) / (points[i] - points[i - k]);
    for (int k = degree - 1; k >= 0; k--)
        for (int i = k; i < degree; i++)
            coefficients[i] -= points[k] * coefficients[i + 1];
    return coefficients;
}

}  // namespace PotMap
