#pragma once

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

/** Call visit(position) for each periodic image, within a region, of the point with these cell coordinates. */
template <class Visit>
void forEachImage(const Frame& frame, const Vector3& inCell, const Region& region, const Visit& visit) {
    ImageRange range{};
    const int numImages = findImages(&frame, inCell.data(), region.low.data(), region.high.data(), &range);
    for (int image = 0; image < numImages; image++) {
        Vector3 position;
        imagePosition(&frame, inCell.data(), &range, image, position.data());
        if (region.contains(position))
            visit(position);
    }
}

/** One frame's sources, in the frame of the grid. */
struct Scene {
    Frame frame;
    bool periodic;
    std::vector<Source> sources;

    /** Call visit(position, strength) for each source, or each of its images, within a region. */
    template <class Visit>
    void forEachIn(const Region& region, const Visit& visit) const {
        for (const Source& source : sources) {
            Vector3 inCell;
            toCellCoordinates(&frame, source.position.data(), inCell.data());
            if (periodic)
                forEachImage(frame, inCell, region, [&](const Vector3& image) { visit(image, source.charge); });
            else if (region.contains(source.position))
                visit(source.position, source.charge);
        }
    }
};

}  // namespace PotMap
