#pragma once

#include <algorithm>
#include <vector>

#include "potmap/core/Geometry.h"
#include "potmap/core/Portable.h"

namespace PotMap {

struct Source {
    Vector3 position;
    /** Its strength, whatever the quantity. */
    double charge;
};

/** The frame of a grid that follows no atoms. */
inline Frame fixedFrame(const Box& box, const Vector3& origin) {
    std::array<double, 9> rows{};
    for (int i = 0; i < 9; i++)
        rows[i] = box[i / 3][i % 3];
    Frame frame{};
    initializeFrame(&frame, rows.data(), origin.data());
    return frame;
}

/** Finds the periodic images of points within a region. */
class ImageFinder {
public:
    ImageFinder(const Frame& frame, const Region& region) : region(region) {
        for (int k = 0; k < 3; k++) {
            for (int j = 0; j < 3; j++) {
                const double low = region.low[j] * frame.reciprocal[3 * k + j];
                const double high = region.high[j] * frame.reciprocal[3 * k + j];
                lowest[k] += std::min(low, high);
                highest[k] += std::max(low, high);
                cell[k][j] = frame.cell[3 * k + j];
            }
            firstCell[k] = std::ceil(lowest[k]) - 1;
            lastCell[k] = std::floor(highest[k]);
        }
    }

    /** Call visit(position) for each image of the point with these cell coordinates, which are from 0 to 1. */
    template <class Visit>
    void forEach(const Vector3& inCell, const Visit& visit) const {
        Vector3 first;
        Index3 count;
        for (int k = 0; k < 3; k++) {
            const int startsLater = inCell[k] + firstCell[k] < lowest[k] ? 1 : 0;
            const int endsSooner = inCell[k] + lastCell[k] > highest[k] ? 1 : 0;
            first[k] = inCell[k] + firstCell[k] + startsLater;
            count[k] = static_cast<int>(lastCell[k] - firstCell[k]) + 1 - startsLater - endsSooner;
        }
        for (int c = 0; c < count[2]; c++)
            for (int b = 0; b < count[1]; b++)
                for (int a = 0; a < count[0]; a++) {
                    const auto along = [&](int j) {
                        return (first[0] + a) * cell[0][j] + (first[1] + b) * cell[1][j] + (first[2] + c) * cell[2][j];
                    };
                    if (const Vector3 position{along(0), along(1), along(2)}; region.contains(position))
                        visit(position);
                }
    }

private:
    Region region;
    Box cell{};
    /** The region's bounds in cell coordinates, and the cells that they lie in. */
    Vector3 lowest{}, highest{}, firstCell{}, lastCell{};
};

/** One frame's sources, in the frame of the grid. */
struct Scene {
    Frame frame;
    bool periodic;
    std::vector<Source> sources;

    /** Call visit(position, strength) for each source, or each of its images, within a region. */
    template <class Visit>
    void forEachIn(const Region& region, const Visit& visit) const {
        const ImageFinder finder(frame, region);
        for (const Source& source : sources) {
            Vector3 inCell;
            toCellCoordinates(&frame, source.position.data(), inCell.data());
            if (periodic)
                finder.forEach(inCell, [&](const Vector3& image) { visit(image, source.charge); });
            else if (region.contains(source.position))
                visit(source.position, source.charge);
        }
    }
};

}  // namespace PotMap
