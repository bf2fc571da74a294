#pragma once

#include <array>
#include <vector>

#include "potmap/core/mesh/LinePlan.h"
#include "potmap/host/RealFft.h"

namespace PotMap {

/**
 * Turns the rows that addToLine() fills into plane means, for every platform. Rows in one geometry share much of the
 * work. The plan must outlive this.
 */
class LineSolver {
public:
    explicit LineSolver(const LinePlan& plan);

    /** Add the means that a row gives in this geometry to `values`. */
    void solve(const SampleGeometry& geometry, const double* row, double* values);

    std::size_t memory() const;

private:
    struct Point {
        int firstNode;
        std::array<double, LINE_ORDER> weights;
    };

    void findFactors(const Line& line);
    void locatePoints(const Line& line);

    const LinePlan& plan;
    RealFft fft;
    /** On the modes, in a box of this period. The modes beyond them have faded. */
    std::vector<double> factors;
    double period = 0;
    /** For a grid with this spacing, in periods. */
    std::vector<Point> points;
    double spacing = 0;
};

}  // namespace PotMap
