#pragma once

// The arrangements of charges that the tests use.

#include <random>

#include "Oracle.h"

namespace Testing {

/** Random numbers that are the same with every standard library. */
class Random {
public:
    explicit Random(unsigned seed) : engine(seed) {}
    double uniform(double low, double high) { return low + ((high - low) * static_cast<double>(engine()) / 0x1p32); }
    Vec3 vector(double low, double high) { return {uniform(low, high), uniform(low, high), uniform(low, high)}; }

private:
    std::mt19937 engine;
};

BoxVectors rectangularBox(double x, double y, double z);
/** A box with no right angle, near the limits of OpenMM's reduced form. */
BoxVectors triclinicBox(double size);
/** A rhombic dodecahedron, which is exactly at those limits. */
BoxVectors dodecahedralBox(double size);
/** The box with each Cartesian component multiplied by its factor. */
BoxVectors stretched(BoxVectors box, const Vec3& factors);

/** Most tests use this many particles, so that GPU platforms find their own kernels already compiled. */
inline constexpr int UsualCount = 48;

/** Charges scattered through the box. They sum to zero, and do not depend on the seed. */
Frame randomFrame(const BoxVectors& box, unsigned seed, int count = UsualCount);
/** The same charges without a box. */
Frame opened(Frame frame);
/** 216 molecules of liquid water in a cube of 1.865 nm. */
Frame liquidWater();

/** Carries each rigid group of `groupSize` particles along with a change of box, as a barostat does. */
Frame inBox(Frame frame, const BoxVectors& box, int groupSize = 1);
Frame shifted(Frame frame, const Vec3& shift);
/** Stores each group of `groupSize` particles in a random image, up to three cells away. */
Frame inRandomImages(Frame frame, unsigned seed, int groupSize = 1);

}  // namespace Testing
