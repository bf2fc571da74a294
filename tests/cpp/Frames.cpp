#include "Frames.h"

#include <cmath>
#include <sstream>
#include <string>
#include <utility>

#include "TestData.h"

namespace Testing {

BoxVectors rectangularBox(double x, double y, double z) {
    return {Vec3(x, 0, 0), Vec3(0, y, 0), Vec3(0, 0, z)};
}

BoxVectors triclinicBox(double size) {
    return {Vec3(1.03, 0, 0) * size, Vec3(-0.45, 0.94, 0) * size, Vec3(0.37, -0.43, 1.07) * size};
}

BoxVectors dodecahedralBox(double size) {
    return {Vec3(size, 0, 0), Vec3(0, size, 0), Vec3(0.5, 0.5, std::sqrt(0.5)) * size};
}

BoxVectors stretched(BoxVectors box, const Vec3& factors) {
    for (Vec3& edge : box) {
        edge = Vec3(edge[0] * factors[0], edge[1] * factors[1], edge[2] * factors[2]);
    }
    return box;
}

Frame randomFrame(const BoxVectors& box, unsigned seed, int count) {
    Random positions(seed);
    Random charges(0);
    Frame frame{{}, {}, box};
    for (int i = 0; i < count; i++) {
        frame.positions.push_back(fromFractional(box, positions.vector(0, 1)));
        frame.charges.push_back(i % 2 == 0 ? charges.uniform(0.2, 1) : -frame.charges.back());
    }
    return frame;
}

Frame opened(Frame frame) {
    frame.box.reset();
    return frame;
}

Frame liquidWater() {
    Frame frame{{}, {}, rectangularBox(1.865, 1.865, 1.865)};
    std::istringstream text(Data::water);
    std::string comment;
    std::getline(text, comment);
    for (Vec3 position; text >> position[0] >> position[1] >> position[2];) {
        frame.charges.push_back(frame.positions.size() % 3 == 0 ? -0.834 : 0.417);
        frame.positions.push_back(position);
    }
    return frame;
}

Frame inBox(Frame frame, const BoxVectors& box, int groupSize) {
    const BoxVectors before = std::exchange(frame.box, box).value_or(box);
    Vec3 shift;
    for (size_t i = 0; i < frame.positions.size(); i++) {
        if (i % groupSize == 0) {
            shift = fromFractional(box, toFractional(before, frame.positions[i])) - frame.positions[i];
        }
        frame.positions[i] += shift;
    }
    return frame;
}

Frame shifted(Frame frame, const Vec3& shift) {
    for (Vec3& position : frame.positions) {
        position += shift;
    }
    return frame;
}

Frame inRandomImages(Frame frame, unsigned seed, int groupSize) {
    Random random(seed);
    Vec3 cell;
    for (size_t i = 0; frame.box && i < frame.positions.size(); i++) {
        for (int axis = 0; i % groupSize == 0 && axis < 3; axis++) {
            cell[axis] = std::floor(random.uniform(-3, 4));
        }
        frame.positions[i] += fromFractional(*frame.box, cell);
    }
    return frame;
}

}  // namespace Testing
