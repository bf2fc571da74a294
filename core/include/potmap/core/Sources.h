#pragma once

#include <array>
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
    ImageFinder(const Frame& frame, const Region& region) : frame(frame), region(region) {
        boundImages(&frame, region.low.data(), region.high.data(), &bounds);
    }

    /** Call visit(position) for each image of the point with these cell coordinates, which are from 0 to 1. */
    template <class Visit>
    void forEach(const Vector3& inCell, const Visit& visit) const {
        ImageRange range;
        findImages(&bounds, inCell.data(), &range);
        for (int c = range.first[2]; c < range.first[2] + range.count[2]; c++)
            for (int b = range.first[1]; b < range.first[1] + range.count[1]; b++)
                for (int a = range.first[0]; a < range.first[0] + range.count[0]; a++) {
                    const Vector3 moved{inCell[0] + a, inCell[1] + b, inCell[2] + c};
                    Vector3 position;
                    multiplyTransposed(frame.cell, moved.data(), position.data());
                    if (region.contains(position))
                        visit(position);
                }
    }

private:
    Frame frame;
    Region region;
    ImageBounds bounds{};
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
