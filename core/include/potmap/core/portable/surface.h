#pragma once

// From atoms to the finest level's media and sources. Positions are in nm, from the first node of the core.
//
// The solvent-excluded surface lies one probe's radius inside the accessible one. So each atom marks the nodes around
// it with their clearance, the distance from the nearest atom's surface; and each point of its accessible sphere that
// no other atom buries marks them with their gap, the squared distance from the nearest such point.

struct Atom {
    float position[3];
    float radius;
};

/** The evenly spaced part of the finest level, and the rule for the surface in it. */
struct Core {
    int first[3];
    int size[3];
    float spacing[3];
    /** The largest spacing. Marks are exact up to this far from a surface. */
    float band;
    float probeRadius;
    float ionRadius;
    /** Per nm^2 of an accessible sphere. */
    float pointDensity;
};

/** Until the media are made, `values` holds the clearances and `residuals` the gaps, both indexed [x][y][z]. */
PORTABLE int markIndex(const struct Level* level, int x, int y, int z) {
    return (x * level->size[1] + y) * 2 * level->rowLength + z;
}

/** Clearances beyond this, and gaps beyond the square of the next, make no difference. */
PORTABLE float clearanceReach(const struct Core* core) {
    return fmax(core->probeRadius, core->ionRadius) + core->band;
}

PORTABLE float gapReach(const struct Core* core) {
    return core->probeRadius + core->band;
}

/** How far the marks of an atom reach, or those of an exposed point. */
PORTABLE float reachOf(const struct Core* core, const struct Atom* sphere, int isGap) {
    return isGap ? gapReach(core) : sphere->radius + clearanceReach(core);
}

/** What a node holds before any mark. */
PORTABLE float farthestMark(const struct Core* core, int isGap) {
    return isGap ? gapReach(core) * gapReach(core) : clearanceReach(core) + 2 * core->band;
}

/** The nodes of the core within a cube around a point. */
struct Cube {
    int first[3];
    int count[3];
};

PORTABLE struct Cube cubeAround(const struct Core* core, const float* center, float reach) {
    struct Cube cube;
    for (int k = 0; k < 3; k++) {
        const float last = fmin(floor((center[k] + reach) / core->spacing[k]), (float)(core->size[k] - 1));
        cube.first[k] = (int)fmax(ceil((center[k] - reach) / core->spacing[k]), 0.0f);
        cube.count[k] = (int)last + 1 - cube.first[k];
    }
    return cube;
}

/**
 * Mark one column of a cube, which runs along x: with gaps, or with clearances from a sphere of this radius. A
 * clearance is stored plus the band, so that no mark is negative.
 */
PORTABLE void markColumn(const struct Core* core, const struct Level* level, const struct Cube* cube, int column,
                         const struct Atom* sphere, int isGap, IN_GLOBAL float* marks) {
    const int y = cube->first[1] + column / cube->count[2];
    const int z = cube->first[2] + column % cube->count[2];
    const float dy = (float)y * core->spacing[1] - sphere->position[1];
    const float dz = (float)z * core->spacing[2] - sphere->position[2];
    const float reach = reachOf(core, sphere, isGap);
    for (int x = cube->first[0]; x < cube->first[0] + cube->count[0]; x++) {
        const float dx = (float)x * core->spacing[0] - sphere->position[0];
        const float r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < reach * reach)
            lowerShared(marks + markIndex(level, core->first[0] + x, core->first[1] + y, core->first[2] + z),
                        isGap ? r2 : fmax(sqrt(r2) - sphere->radius + core->band, 0.0f));
    }
}

PORTABLE int countPoints(const struct Core* core, float atomRadius) {
    const float radius = atomRadius + core->probeRadius;
    return core->probeRadius > 0 ? 32 + (int)(12.566371f * radius * radius * core->pointDensity) : 0;
}

/** A point of a golden spiral on the accessible sphere. `turns` holds the cosine and the sine of each point's angle. */
PORTABLE struct Atom pointOn(const struct Core* core, const struct Atom* atom, IN_GLOBAL const float* turns, int point,
                             int numPoints) {
    const float radius = atom->radius + core->probeRadius;
    const float height = 1 - (float)(2 * point + 1) / (float)numPoints;
    const float ring = radius * sqrt(1 - height * height);
    const struct Atom place = {{atom->position[0] + ring * turns[2 * point],
                                atom->position[1] + ring * turns[2 * point + 1], atom->position[2] + radius * height},
                               0};
    return place;
}

/** Whether two atoms' centres are closer than their radii plus this. */
PORTABLE int areWithin(struct Atom a, struct Atom b, float distance) {
    const float dx = a.position[0] - b.position[0];
    const float dy = a.position[1] - b.position[1];
    const float dz = a.position[2] - b.position[2];
    const float reach = a.radius + b.radius + distance;
    return dx * dx + dy * dy + dz * dz < reach * reach;
}

/** The slack, in nm, keeps rounding from letting an atom bury its own points, or those of one in the same place. */
#define BURIAL_SLACK 5e-5f

PORTABLE int buries(const struct Core* core, struct Atom atom, struct Atom point) {
    return areWithin(atom, point, core->probeRadius - BURIAL_SLACK);
}

/** The atoms are sorted into bins so wide that the accessible spheres of only neighbouring bins can meet. */
struct AtomBins {
    int size[3];
    float width;
};

/** There is an empty layer of bins all around. */
PORTABLE int binOf(const struct AtomBins* bins, const struct Atom* atom) {
    int bin = 0;
    for (int k = 0; k < 3; k++) {
        const float steps = fmin(atom->position[k] / bins->width, (float)(bins->size[k] - 3));
        bin = bin * bins->size[k] + 1 + (int)steps;
    }
    return bin;
}

/** The bins around one form nine rows of three. This is the first of a row. */
PORTABLE int rowAround(const struct AtomBins* bins, int bin, int row) {
    return bin + ((row / 3 - 1) * bins->size[1] + row % 3 - 1) * bins->size[2] - 1;
}

/** How far a node lies inside the solvent-excluded surface; negative outside. */
PORTABLE float depthAt(const struct Lattice* lattice, const struct Core* core, int mark) {
    const float clearance = lattice->values[mark] - core->band;
    if (clearance >= core->probeRadius || core->probeRadius == 0)
        return -clearance;
    return sqrt(lattice->residuals[mark]) - core->probeRadius;
}

/** An edge has the harmonic mean of the two permittivities, by the share of it that is inside. */
PORTABLE Medium findMedium(const struct Lattice* lattice, const struct Core* core, const struct Level* level,
                           struct Node node) {
    const int mark = markIndex(level, node.x, node.y, node.z);
    const float clearance = lattice->values[mark] - core->band;
    if (clearance >= clearanceReach(core))
        return 0;
    const float solvent = permittivityOf(&lattice->constants, 0, 0);
    const float solute = permittivityOf(&lattice->constants, 255, 0);
    const float depth = depthAt(lattice, core, mark);
    const int steps[3] = {markIndex(level, 1, 0, 0), markIndex(level, 0, 1, 0), 1};
    Medium medium = encodeIons(0.5f + (clearance - core->ionRadius) / core->band);
    for (int k = 0; k < 3; k++) {
        const float further = depthAt(lattice, core, mark + steps[k]);
        if (depth > 0 && further > 0) {
            medium |= (Medium)255 << (8 * k);
        } else if (depth > 0 || further > 0) {
            const float inside = fmax(depth, further) / fabs(depth - further);
            medium |= encodeEdge(&lattice->constants, 1 / (inside / solute + (1 - inside) / solvent), k);
        }
    }
    return medium;
}

/** Give one of the eight nodes around an atom its share of the atom's source. */
PORTABLE void spreadCharge(const struct Lattice* lattice, const struct Core* core, const struct Level* level,
                           const struct Atom* atom, float source, int corner) {
    int node[3];
    for (int k = 0; k < 3; k++) {
        const float steps = atom->position[k] / core->spacing[k];
        const float beyond = steps - floor(steps);
        const int isAbove = (corner >> k) & 1;
        node[k] = core->first[k] + (int)steps + isAbove;
        source *= isAbove ? beyond : 1 - beyond;
    }
    addFloat(lattice->sources + indexAt(level, node[0], node[1], node[2]), source);
}
