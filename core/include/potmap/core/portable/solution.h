#pragma once

// Reading the solver's result at the points of the map's grid.

/** Where the map's grid lies on the finest level. */
struct GridPlacement {
    int first[3];
    int stride[3];
    int size[3];
    int fillsInterior;
};

/** How far a point inside the solute looks for the solvent, in nodes. */
#define FILLING_REACH 12

/** The potential at a node of the finest level, in kT/e, once the solver is done. */
PORTABLE float solutionAtNode(const struct Lattice* lattice, const struct Level* level, const int* at) {
    const struct Node node = nodeAt(level, at[0], at[1], at[2]);
    return node.color == RED ? lattice->solution[node.place] : lattice->values[level->halfLength + node.place];
}

/**
 * Move `at` along an axis, forward if `step` is 1 and back if it is -1, until the edge ahead lies wholly in the
 * solvent. Returns the number of moves, or FILLING_REACH if there is no such edge.
 */
PORTABLE int walkToSolvent(const struct Lattice* lattice, const struct Level* level, int axis, int step, int* at) {
    for (int distance = 0; distance < FILLING_REACH; distance++) {
        int edge[3] = {at[0], at[1], at[2]};
        edge[axis] += step < 0 ? -1 : 0;
        if (byteOf(lattice->media[indexAt(level, edge[0], edge[1], edge[2])], axis) == 0)
            return distance;
        at[axis] += step;
    }
    return FILLING_REACH;
}

/** Inside the solute, the mean of the nearest solvent along the six directions, by the inverse squared distance. */
PORTABLE float filledSolutionAtNode(const struct Lattice* lattice, const struct Level* level, const int* start) {
    float sum = 0;
    float totalWeight = 0;
    for (int direction = 0; direction < 6; direction++) {
        int at[3] = {start[0], start[1], start[2]};
        const int distance = walkToSolvent(lattice, level, direction / 2, direction % 2 == 0 ? 1 : -1, at);
        if (distance == 0)
            return solutionAtNode(lattice, level, start);
        if (distance < FILLING_REACH) {
            const float weight = 1.0f / (float)(distance * distance);
            sum += weight * solutionAtNode(lattice, level, at);
            totalWeight += weight;
        }
    }
    return totalWeight > 0 ? sum / totalWeight : 0;
}

PORTABLE float solutionAt(const struct Lattice* lattice, const struct Level* level, const struct GridPlacement* grid,
                          int x, int y, int z) {
    const int at[3] = {grid->first[0] + x * grid->stride[0], grid->first[1] + y * grid->stride[1],
                       grid->first[2] + z * grid->stride[2]};
    return grid->fillsInterior ? filledSolutionAtNode(lattice, level, at) : solutionAtNode(lattice, level, at);
}
