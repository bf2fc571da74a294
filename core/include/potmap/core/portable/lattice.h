#pragma once

// The lattices of the Poisson-Boltzmann solver, and the stencil on them. All of it is in single precision.
//
// A level is a product of three axes. Their nodes are evenly spaced in a core, and ever further apart around it, out to
// a border where the potential is 0. Nodes are red or black as on a chessboard, so that a stencil reads only the other
// colour. An array holds the red nodes, indexed [x][y][z / 2], and then the black ones.

#define RED 0
#define BLACK 1
#define BOTH_COLORS 2

/** One node of an axis. Lengths are in nm. */
struct Tick {
    float width;       ///< of its cell; 0 at the border
    float toPrevious;  ///< one over the distance
    float toNext;
    /** The node of the coarser level at or below this one, and the share that the one above has in a value here. */
    int parent;
    float share;
    /** The node of the finer level at this place, and the weights of its two neighbours in a sum for this one. */
    int child;
    float below;
    float above;
};

struct Level {
    int size[3];
    int firstTick[3];
    /** The entries of one colour in a row, padding included, and in the whole level. */
    int rowLength;
    int halfLength;
    /** Where the level starts in the arrays that all levels share. */
    int start;
};

/**
 * A node's medium is four bytes: for its edges to the next nodes along x, y and z, the root of the permittivity, from 0
 * for the solvent's to 255 for the solute's; and the share of its cell that ions cannot enter.
 */
typedef unsigned int Medium;
#define ION_BYTE 3

struct Constants {
    float solventRoot;  ///< of the permittivity
    float rootStep;     ///< for one unit of an edge's byte
    float screening;    ///< the solvent's permittivity times kappa^2, in 1/nm^2
    int isLinear;
};

/** The solver's arrays. The first four hold every level. */
struct Lattice {
    IN_GLOBAL Medium* media;
    IN_GLOBAL float* values;
    IN_GLOBAL float* residuals;
    /** Only for the nonlinear equation: the ions' term per volume and potential, over `screening`. */
    IN_GLOBAL float* slopes;
    /** The finest level's right side. */
    IN_GLOBAL float* sources;
    /** Only for the nonlinear equation: the potential at which sinh is replaced by its tangent. */
    IN_GLOBAL float* anchors;
    /** The solution at the finest level's red nodes, in kT/e. */
    IN_GLOBAL float* solution;
    IN_GLOBAL const struct Tick* ticks;
    struct Constants constants;
};

struct Node {
    int x, y, z;
    int color;
    /** Among the nodes of its colour. */
    int place;
};

PORTABLE struct Node nodeAt(const struct Level* level, int x, int y, int z) {
    const struct Node node = {x, y, z, (x + y + z) & 1, (x * level->size[1] + y) * level->rowLength + (z >> 1)};
    return node;
}

/** Where the nodes of one colour start in an array of all levels. */
PORTABLE int startOf(const struct Level* level, int color) {
    return level->start + color * level->halfLength;
}

PORTABLE int indexAt(const struct Level* level, int x, int y, int z) {
    const struct Node node = nodeAt(level, x, y, z);
    return startOf(level, node.color) + node.place;
}

PORTABLE struct Tick tickAt(const struct Lattice* lattice, const struct Level* level, int axis, int index) {
    return lattice->ticks[level->firstTick[axis] + index];
}

PORTABLE float byteOf(Medium medium, int byte) {
    return (float)((medium >> (8 * byte)) & 255);
}

PORTABLE float permittivityOf(const struct Constants* constants, Medium medium, int axis) {
    const float root = constants->solventRoot + constants->rootStep * byteOf(medium, axis);
    return root * root;
}

/** The share of a node's cell that is open to ions. */
PORTABLE float opennessOf(Medium medium) {
    return (255 - byteOf(medium, ION_BYTE)) * (1.0f / 255);
}

PORTABLE Medium nearestByte(float value) {
    return (Medium)fmin(fmax(value + 0.5f, 0.0f), 255.0f);
}

/** The bits of an edge with this permittivity. */
PORTABLE Medium encodeEdge(const struct Constants* constants, float permittivity, int axis) {
    const float steps =
        constants->rootStep == 0 ? 0 : (sqrt(permittivity) - constants->solventRoot) / constants->rootStep;
    return nearestByte(steps) << (8 * axis);
}

PORTABLE Medium encodeIons(float openness) {
    return nearestByte(255 * (1 - openness)) << (8 * ION_BYTE);
}

PORTABLE float volumeOf(const struct Lattice* lattice, const struct Level* level, struct Node node) {
    return tickAt(lattice, level, 0, node.x).width * tickAt(lattice, level, 1, node.y).width *
           tickAt(lattice, level, 2, node.z).width;
}

/** A node's equation is: diagonal times its value, less the pull of its neighbours, equals its right side. */
struct Stencil {
    float diagonal;
    float pull;
};

/** `neighbours` holds the values of the other colour. It is not read unless `pulls` is set. */
PORTABLE struct Stencil stencilAt(const struct Lattice* lattice, const struct Level* level, struct Node node,
                                  IN_GLOBAL const float* neighbours, int pulls) {
    const struct Tick x = tickAt(lattice, level, 0, node.x);
    const struct Tick y = tickAt(lattice, level, 1, node.y);
    const struct Tick z = tickAt(lattice, level, 2, node.z);
    const struct Tick ticks[3] = {x, y, z};
    const float areas[3] = {y.width * z.width, x.width * z.width, x.width * y.width};
    const int slab = level->size[1] * level->rowLength;
    const int previous[3] = {node.place - slab, node.place - level->rowLength, node.place + (node.z & 1) - 1};
    const int next[3] = {node.place + slab, node.place + level->rowLength, node.place + (node.z & 1)};

    const int index = startOf(level, node.color) + node.place;
    const Medium own = lattice->media[index];
    IN_GLOBAL const Medium* otherMedia = lattice->media + startOf(level, 1 - node.color);
    const float slope = lattice->constants.isLinear ? opennessOf(own) : lattice->slopes[index];
    struct Stencil stencil = {lattice->constants.screening * slope * x.width * areas[0], 0};
    for (int k = 0; k < 3; k++) {
        const float back = permittivityOf(&lattice->constants, otherMedia[previous[k]], k) * ticks[k].toPrevious;
        const float forth = permittivityOf(&lattice->constants, own, k) * ticks[k].toNext;
        stencil.diagonal += areas[k] * (back + forth);
        if (pulls)
            stencil.pull += areas[k] * (back * neighbours[previous[k]] + forth * neighbours[next[k]]);
    }
    return stencil;
}
