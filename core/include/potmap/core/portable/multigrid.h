#pragma once

// What each step of the solver does at one node. core/src/poisson/Solver.cpp puts the steps in order.
//
// On the finest level the black nodes are eliminated, and conjugate gradients solve for the red ones. There the red
// half of `residuals` is their residual r, and its black half their direction p. The red half of `values` is the
// preconditioned residual z, and then the operator times p. Its black half is scratch.
//
// A step reads all that it needs before it writes. A GPU then waits for its memory once, and not in between.

// The media.
#define MAKE_MEDIA 0
#define COARSEN_MEDIA 1
#define LINEARIZE 2
#define COARSEN_SLOPES 3
// The multigrid cycle.
#define RELAX 4
#define FIND_RESIDUAL 5
#define RESTRICT_RESIDUAL 6
#define PROLONG 7
// Conjugate gradients.
#define SOLVE_BLACK 8
#define BEGIN 9
#define TURN 10
#define ELIMINATE 11
#define APPLY 12
#define ADVANCE 13
#define NUM_OPERATIONS 14

#define NO_SUM (-1)

struct Step {
    int operation;
    /** The level that it writes to. */
    int level;
    int color;
    /** The entry of the sums that it adds to. TURN and ADVANCE instead take their factor from this entry and another.
     */
    int sum;
    int otherSum;
};

/** The work of one colour is laid out as rows of this many nodes, of which one may be on the border. */
PORTABLE int nodesInRow(const struct Level* level) {
    return level->size[2] / 2;
}

PORTABLE int countTasks(const struct Level* level, int color) {
    return (color == BOTH_COLORS ? 2 : 1) * (level->size[0] - 2) * (level->size[1] - 2) * nodesInRow(level);
}

/** Returns whether the task's node is off the border. */
PORTABLE int findNode(const struct Level* level, int color, int task, struct Node* node) {
    int row = task / nodesInRow(level);
    const int pair = task - row * nodesInRow(level);
    if (color == BOTH_COLORS) {
        color = row & 1;
        row >>= 1;
    }
    const int x = 1 + row / (level->size[1] - 2);
    const int y = 1 + row - (x - 1) * (level->size[1] - 2);
    *node = nodeAt(level, x, y, 2 * pair + ((x + y + color) & 1));
    return node->z > 0 && node->z < level->size[2] - 1;
}

/** The 27 nodes of the finer level around a node, by axis. */
struct Family {
    int child[3];
    float weights[3][3];
};

PORTABLE struct Family familyOf(const struct Lattice* lattice, const struct Level* level, struct Node node) {
    const int indices[3] = {node.x, node.y, node.z};
    struct Family family;
    for (int k = 0; k < 3; k++) {
        const struct Tick tick = tickAt(lattice, level, k, indices[k]);
        family.child[k] = tick.child;
        family.weights[k][0] = tick.below;
        family.weights[k][1] = 1;
        family.weights[k][2] = tick.above;
    }
    return family;
}

/** The weighted sum of an array over the family's members of one colour, or of both. */
PORTABLE float sumFamily(const struct Family* family, const struct Level* finer, int color,
                         IN_GLOBAL const float* values) {
    float sum = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++)
            for (int k = 0; k < 3; k++) {
                const struct Node member =
                    nodeAt(finer, family->child[0] + i - 1, family->child[1] + j - 1, family->child[2] + k - 1);
                if (color == BOTH_COLORS || member.color == color)
                    sum += family->weights[0][i] * family->weights[1][j] * family->weights[2][k] *
                           values[startOf(finer, member.color) + member.place];
            }
    return sum;
}

PORTABLE float familyWeight(const struct Family* family, int axis) {
    return family->weights[axis][0] + 1 + family->weights[axis][2];
}

/** Of the edge to the next node along an axis: the finer edges on the way in series, and those beside them in parallel.
 */
PORTABLE float coarsePermittivity(const struct Lattice* lattice, const struct Level* finer, const struct Family* family,
                                  int axis) {
    const int first = (axis + 1) % 3;
    const int second = (axis + 2) % 3;
    const int numEdges = family->weights[axis][2] > 0 ? 2 : 1;
    float sum = 0;
    for (int i = 0; i < 3; i++)
        for (int j = 0; j < 3; j++) {
            float resistance = 0;
            for (int edge = 0; edge < numEdges; edge++) {
                int at[3];
                at[axis] = family->child[axis] + edge;
                at[first] = family->child[first] + i - 1;
                at[second] = family->child[second] + j - 1;
                const Medium medium = lattice->media[indexAt(finer, at[0], at[1], at[2])];
                resistance += 1 / permittivityOf(&lattice->constants, medium, axis);
            }
            sum += family->weights[first][i] * family->weights[second][j] * (float)numEdges / resistance;
        }
    return sum / (familyWeight(family, first) * familyWeight(family, second));
}

PORTABLE Medium coarsenMedium(const struct Lattice* lattice, const struct Level* level, const struct Level* finer,
                              struct Node node) {
    const struct Family family = familyOf(lattice, level, node);
    const int x = family.child[0];
    const int y = family.child[1];
    const int z = family.child[2];
    // Most families lie in one medium. A few members tell that well enough for a preconditioner.
    const Medium middle = lattice->media[indexAt(finer, x, y, z)];
    int isUniform = 1;
    float openness = opennessOf(middle);
    for (int corner = 0; corner < 8; corner++) {
        const Medium other =
            lattice->media[indexAt(finer, x - 1 + 2 * (corner & 1), y - 1 + (corner & 2), z - 1 + (corner & 4) / 2)];
        isUniform = isUniform && other == middle;
        openness += opennessOf(other) / 8;
    }
    if (isUniform)
        return middle;
    Medium medium = encodeIons(openness / 2);
    for (int k = 0; k < 3; k++)
        medium |= encodeEdge(&lattice->constants, coarsePermittivity(lattice, finer, &family, k), k);
    return medium;
}

/** The value of the coarser level, interpolated to a node. */
PORTABLE float interpolateCoarser(const struct Lattice* lattice, const struct Level* level, const struct Level* coarser,
                                  struct Node node) {
    const struct Tick x = tickAt(lattice, level, 0, node.x);
    const struct Tick y = tickAt(lattice, level, 1, node.y);
    const struct Tick z = tickAt(lattice, level, 2, node.z);
    float sum = 0;
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) {
            const float weight = (i ? x.share : 1 - x.share) * (j ? y.share : 1 - y.share);
            if (weight > 0)
                sum +=
                    weight * ((1 - z.share) * lattice->values[indexAt(coarser, x.parent + i, y.parent + j, z.parent)] +
                              z.share * lattice->values[indexAt(coarser, x.parent + i, y.parent + j, z.parent + 1)]);
        }
    return sum;
}

/** The tangent to sinh at a point is slope * u + intercept. */
struct Tangent {
    float slope;
    float intercept;
};

PORTABLE struct Tangent tangentAt(float u) {
    const float u2 = u * u;
    if (u2 < 0.25f) {
        const struct Tangent series = {1 + u2 * (0.5f + u2 * (1.0f / 24 + u2 * (1.0f / 720))),
                                       -u * u2 * (1.0f / 3 + u2 * (1.0f / 30 + u2 * (1.0f / 840)))};
        return series;
    }
    const float growing = exp(u) / 2;
    const float fading = 0.25f / growing;
    const struct Tangent tangent = {growing + fading, growing - fading - u * (growing + fading)};
    return tangent;
}

/** Beyond this potential, in kT/e, the tangent stands for sinh, whose products would overflow. */
#define LARGEST_ANCHOR 40.0f

/**
 * A step of Newton's method: move the tangent towards the potential `u`. Outwards, that would overshoot by an
 * exponential, so there it only moves to where sinh has the value that the old tangent gave.
 */
PORTABLE void linearize(const struct Lattice* lattice, const struct Level* level, struct Node node, float u) {
    const int index = startOf(level, node.color) + node.place;
    const float openness = opennessOf(lattice->media[index]);
    const float anchor = lattice->anchors[index];
    const float source = lattice->sources[index];
    const float volume = volumeOf(lattice, level, node);
    if (openness == 0)
        return;
    const struct Tangent old = tangentAt(anchor);
    const float start = u * anchor > 0 ? anchor : 0;
    float moved = u;
    if (fabs(u) > fabs(start) + 0.5f) {
        const float ions = fabs(start == 0 ? u : old.slope * u + old.intercept);
        moved = copysign(fmin(log(ions + sqrt(ions * ions + 1)), LARGEST_ANCHOR), u);
    }
    const struct Tangent tangent = tangentAt(moved);
    lattice->anchors[index] = moved;
    lattice->slopes[index] = openness * tangent.slope;
    lattice->sources[index] =
        source + lattice->constants.screening * openness * volume * (old.intercept - tangent.intercept);
}

/** The factor of TURN or ADVANCE. */
PORTABLE float factorOf(struct Step step, IN_GLOBAL const double* sums) {
    return step.otherSum == NO_SUM || sums[step.otherSum] == 0 ? 0 : (float)(sums[step.sum] / sums[step.otherSum]);
}

PORTABLE int addsToSum(struct Step step) {
    return step.sum != NO_SUM && (step.operation == RELAX || step.operation == APPLY);
}

/** A step's level, and the finer or coarser one that it reads. */
struct Levels {
    struct Level own;
    struct Level other;
};

PORTABLE int otherLevelOf(struct Step step) {
    return step.operation == PROLONG ? step.level + 1 : step.level > 0 ? step.level - 1 : 0;
}

PORTABLE void prepareNode(const struct Lattice* lattice, const struct Core* core, const struct Levels* levels,
                          int operation, struct Node node) {
    const struct Level* level = &levels->own;
    const int index = startOf(level, node.color) + node.place;
    if (operation == MAKE_MEDIA) {
        lattice->media[index] = findMedium(lattice, core, level, node);
    } else if (operation == COARSEN_MEDIA) {
        lattice->media[index] = coarsenMedium(lattice, level, &levels->other, node);
    } else if (operation == LINEARIZE) {
        linearize(lattice, level, node, node.color == RED ? lattice->solution[node.place] : lattice->values[index]);
    } else {
        const struct Family family = familyOf(lattice, level, node);
        lattice->slopes[index] = sumFamily(&family, &levels->other, BOTH_COLORS, lattice->slopes) /
                                 (familyWeight(&family, 0) * familyWeight(&family, 1) * familyWeight(&family, 2));
    }
}

/** The colour that has a residual after the first sweep of a cycle, and that takes the coarser level's correction. */
PORTABLE int correctedColor(const struct Level* level) {
    return level->start == 0 ? BLACK : RED;
}

PORTABLE float cycleNode(const struct Lattice* lattice, const struct Levels* levels, int operation, struct Node node) {
    const struct Level* level = &levels->own;
    const int index = startOf(level, node.color) + node.place;
    IN_GLOBAL const float* neighbours = lattice->values + startOf(level, 1 - node.color);
    if (operation == RELAX) {
        const struct Stencil stencil = stencilAt(lattice, level, node, neighbours, 1);
        const float residual = lattice->residuals[index];
        const float value = (residual + stencil.pull) / stencil.diagonal;
        lattice->values[index] = value;
        return value * residual;
    }
    if (operation == FIND_RESIDUAL) {
        // These nodes met their equations while the others were 0. Their own values can be worked out again.
        lattice->values[index] = stencilAt(lattice, level, node, neighbours, 1).pull;
    } else if (operation == RESTRICT_RESIDUAL) {
        const struct Family family = familyOf(lattice, level, node);
        const float residual = sumFamily(&family, &levels->other, correctedColor(&levels->other), lattice->values);
        if (node.color == RED)
            lattice->values[index] = residual / stencilAt(lattice, level, node, neighbours, 0).diagonal;
        lattice->residuals[index] = residual;
    } else {
        float value = interpolateCoarser(lattice, level, &levels->other, node);
        if (node.color == RED)
            value += lattice->residuals[index] / stencilAt(lattice, level, node, neighbours, 0).diagonal;
        lattice->values[index] = value;
    }
    return 0;
}

PORTABLE float iterateNode(const struct Lattice* lattice, const struct Level* level, int operation, struct Node node,
                           float factor) {
    const int i = node.place;
    IN_GLOBAL float* residual = lattice->residuals;
    IN_GLOBAL float* direction = lattice->residuals + level->halfLength;
    IN_GLOBAL float* red = lattice->values;
    IN_GLOBAL float* black = lattice->values + level->halfLength;
    if (operation == SOLVE_BLACK) {
        const struct Stencil stencil = stencilAt(lattice, level, node, lattice->solution, 1);
        black[i] = (lattice->sources[level->halfLength + i] + stencil.pull) / stencil.diagonal;
    } else if (operation == BEGIN) {
        const struct Stencil stencil = stencilAt(lattice, level, node, black, 1);
        const float left = lattice->sources[i] + stencil.pull - stencil.diagonal * lattice->solution[i];
        residual[i] = left;
        red[i] = left / stencil.diagonal;
    } else if (operation == TURN) {
        direction[i] = red[i] + factor * direction[i];
    } else if (operation == ELIMINATE) {
        const struct Stencil stencil = stencilAt(lattice, level, node, direction, 1);
        black[i] = stencil.pull / stencil.diagonal;
    } else if (operation == APPLY) {
        const struct Stencil stencil = stencilAt(lattice, level, node, black, 1);
        const float own = direction[i];
        const float applied = stencil.diagonal * own - stencil.pull;
        red[i] = applied;
        return applied * own;
    } else {
        const float diagonal = stencilAt(lattice, level, node, black, 0).diagonal;
        const float left = residual[i] - factor * red[i];
        lattice->solution[i] += factor * direction[i];
        residual[i] = left;
        red[i] = left / diagonal;
    }
    return 0;
}

/** Do a step at one node, and return the node's term of the step's sum. */
PORTABLE float stepNode(const struct Lattice* lattice, const struct Core* core, const struct Levels* levels,
                        int operation, struct Node node, float factor) {
    if (operation >= SOLVE_BLACK)
        return iterateNode(lattice, &levels->own, operation, node, factor);
    if (operation >= RELAX)
        return cycleNode(lattice, levels, operation, node);
    prepareNode(lattice, core, levels, operation, node);
    return 0;
}
