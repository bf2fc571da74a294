// The Poisson-Boltzmann solver's kernels. Each loops over the portable code.

#define LATTICE_PARAMETERS                                                                                     \
    GLOBAL Medium *RESTRICT media, GLOBAL float *RESTRICT values, GLOBAL float *RESTRICT residuals,            \
        GLOBAL float *RESTRICT slopes, GLOBAL float *RESTRICT sources, GLOBAL float *RESTRICT anchors,         \
        GLOBAL float *RESTRICT solution, GLOBAL const struct Tick *RESTRICT ticks, struct Constants constants, \
        GLOBAL const struct Core *RESTRICT sharedCore, GLOBAL const struct Level *RESTRICT allLevels
#define LATTICE {media, values, residuals, slopes, sources, anchors, solution, ticks, constants}

/** Copy the chosen particles' positions into a list. `places` is -1 for the others. The list's last entry is a flag. */
KERNEL void collectPositions(PARTICLE_PARAMETERS, double4 boxA, double4 boxB, double4 boxC, int sample,
                             GLOBAL const int* RESTRICT places, int numChosen, GLOBAL double* RESTRICT positions) {
    double box[9];
    unpackBox(boxA, boxB, boxC, box);
    FOR_EACH(slot, numParticles) {
        double position[3];
        if (!loadPosition(PARTICLES, box, slot, position))
            positions[3 * numChosen] = sample;
        const int place = places[particleInSlot[slot]];
        for (int k = 0; place >= 0 && k < 3; k++)
            positions[3 * place + k] = position[k];
    }
}

KERNEL void clearMarks(LATTICE_PARAMETERS, int length) {
    const struct Core core = *sharedCore;
    FOR_EACH(i, length) {
        values[i] = farthestMark(&core, 0);
        residuals[i] = farthestMark(&core, 1);
    }
}

/** An atom with more neighbours than this is tested against its bins themselves. */
#define MAX_NEIGHBOURS 256

DEVICE inline bool isBuriedByBins(const struct Core* core, const struct AtomBins* bins, int bin,
                                  GLOBAL const int* RESTRICT binStarts, GLOBAL const struct Atom* RESTRICT atoms,
                                  struct Atom point) {
    for (int row = 0; row < 9; row++) {
        const int first = rowAround(bins, bin, row);
        for (int i = binStarts[first]; i < binStarts[first + 3]; i++)
            if (buries(core, atoms[i], point))
                return true;
    }
    return false;
}

/** A work-group takes one atom at a time. It tries the atom's points in batches, and marks around those exposed. */
KERNEL void markSurface(LATTICE_PARAMETERS, struct AtomBins bins, GLOBAL const int* RESTRICT binStarts,
                        GLOBAL const struct Atom* RESTRICT atoms, int numAtoms, GLOBAL const float* RESTRICT turns) {
    const struct Core core = *sharedCore;
    const struct Level level = allLevels[0];
    LOCAL struct Atom neighbours[MAX_NEIGHBOURS];
    LOCAL struct Atom exposed[SURFACE_THREADS];
    LOCAL int numNeighbours;
    LOCAL int numExposed;
    // No point's cube has more columns than this.
    const int columnsPerPoint =
        (1 + (int)(2 * gapReach(&core) / core.spacing[1])) * (1 + (int)(2 * gapReach(&core) / core.spacing[2]));
    for (int index = GROUP_ID; index < numAtoms; index += NUM_GROUPS) {
        const struct Atom atom = atoms[index];
        const int bin = binOf(&bins, &atom);
        if (LOCAL_ID == 0)
            numNeighbours = numExposed = 0;
        SYNC_THREADS
        for (int row = 0; row < 9; row++) {
            const int first = rowAround(&bins, bin, row);
            for (int i = binStarts[first] + LOCAL_ID; i < binStarts[first + 3]; i += LOCAL_SIZE) {
                const bool meets = i != index && areWithin(atom, atoms[i], 2 * core.probeRadius);
                const int slot = meets ? ATOMIC_ADD(&numNeighbours, 1) : MAX_NEIGHBOURS;
                if (slot < MAX_NEIGHBOURS)
                    neighbours[slot] = atoms[i];
            }
        }
        const struct Cube around = cubeAround(&core, atom.position, reachOf(&core, &atom, 0));
        FOR_EACH_IN_GROUP(column, around.count[1] * around.count[2])
        markColumn(&core, &level, &around, column, &atom, 0, values);
        SYNC_THREADS

        const int numPoints = countPoints(&core, atom.radius);
        int numMarked = 0;
        for (int first = 0; first < numPoints; first += SURFACE_THREADS) {
            if (first + (int)LOCAL_ID < numPoints) {
                const struct Atom point = pointOn(&core, &atom, turns, first + LOCAL_ID, numPoints);
                bool isBuried =
                    numNeighbours > MAX_NEIGHBOURS && isBuriedByBins(&core, &bins, bin, binStarts, atoms, point);
                for (int i = 0; !isBuried && i < min(numNeighbours, MAX_NEIGHBOURS); i++)
                    isBuried = buries(&core, neighbours[i], point);
                if (!isBuried)
                    exposed[ATOMIC_ADD(&numExposed, 1) - numMarked] = point;
            }
            SYNC_THREADS
            const int numNew = numExposed - numMarked;
            FOR_EACH_IN_GROUP(task, numNew * columnsPerPoint) {
                const struct Atom point = exposed[task / columnsPerPoint];
                const struct Cube cube = cubeAround(&core, point.position, gapReach(&core));
                if (task % columnsPerPoint < cube.count[1] * cube.count[2])
                    markColumn(&core, &level, &cube, task % columnsPerPoint, &point, 1, residuals);
            }
            numMarked += numNew;
            SYNC_THREADS
        }
    }
}

KERNEL void clearSolution(LATTICE_PARAMETERS, int length, GLOBAL double* RESTRICT sums, int numSums) {
    FOR_EACH(i, length) {
        values[i] = residuals[i] = sources[i] = 0;
        if (2 * i < length)
            solution[i] = 0;
        if (!constants.isLinear)
            slopes[i] = anchors[i] = 0;
    }
    FOR_EACH(i, numSums)
    sums[i] = 0;
}

KERNEL void spreadSources(LATTICE_PARAMETERS, GLOBAL const struct Atom* RESTRICT atoms,
                          GLOBAL const float* RESTRICT atomSources, int numAtoms) {
    const struct Core core = *sharedCore;
    const struct Level level = allLevels[0];
    const struct Lattice lattice = LATTICE;
    FOR_EACH(i, numAtoms) {
        const struct Atom atom = atoms[i];
        for (int corner = 0; corner < 8; corner++)
            spreadCharge(&lattice, &core, &level, &atom, atomSources[i], corner);
    }
}

/** The tasks from `first` on, `stride` apart. Returns their part of the step's sum. */
DEVICE inline float runTasks(const struct Lattice* lattice, const struct Core* core, const struct Levels* levels,
                             int operation, int color, float factor, int first, int stride) {
    float sum = 0;
    for (int task = first; task < countTasks(&levels->own, color); task += stride) {
        struct Node node;
        if (findNode(&levels->own, color, task, &node))
            sum += stepNode(lattice, core, levels, operation, node, factor);
    }
    return sum;
}

/** Each operation has a kernel of its own, so that it takes only the registers that it needs. */
#define STEP_KERNEL(operation)                                                                                       \
    KERNEL void FEW_REGISTERS(STEP_THREADS)                                                                          \
        step##operation(LATTICE_PARAMETERS, struct Step step, GLOBAL double* RESTRICT sums) {                        \
        const struct Core core = *sharedCore;                                                                        \
        const struct Levels levels = {allLevels[step.level], allLevels[otherLevelOf(step)]};                         \
        LOCAL double scratch[GROUP_SCRATCH(1, STEP_THREADS)];                                                        \
        const struct Lattice lattice = LATTICE;                                                                      \
        const float factor = operation == TURN || operation == ADVANCE ? factorOf(step, sums) : 0;                   \
        double sum[1] = {runTasks(&lattice, &core, &levels, operation, step.color, factor, GLOBAL_ID, GLOBAL_SIZE)}; \
        if ((operation == RELAX || operation == APPLY) && addsToSum(step)) {                                         \
            SUM_OVER_GROUP(sum, scratch);                                                                            \
            if (LOCAL_ID == 0)                                                                                       \
                addShared(sums + step.sum, sum[0]);                                                                  \
        }                                                                                                            \
    }

/** The steps on small levels, in one work-group: a barrier costs much less than a launch. None adds to a sum. */
KERNEL void runSmallSteps(LATTICE_PARAMETERS, GLOBAL const struct Step* RESTRICT steps, int numSteps) {
    const struct Core core = *sharedCore;
    const struct Lattice lattice = LATTICE;
    for (int i = 0; i < numSteps; i++) {
        const struct Step step = steps[i];
        const struct Levels levels = {allLevels[step.level], allLevels[otherLevelOf(step)]};
        if (step.operation < SOLVE_BLACK && step.operation != MAKE_MEDIA && step.operation != LINEARIZE)
            runTasks(&lattice, &core, &levels, step.operation, step.color, 0, LOCAL_ID, LOCAL_SIZE);
        SYNC_THREADS
    }
}

KERNEL void addSolution(LATTICE_PARAMETERS, GLOBAL const struct GridPlacement* RESTRICT placement, double weight,
                        GLOBAL double* RESTRICT result) {
    const struct Level level = allLevels[0];
    const struct GridPlacement grid = *placement;
    const struct Lattice lattice = LATTICE;
    FOR_EACH(point, grid.size[0] * grid.size[1] * grid.size[2]) {
        const int row = point / grid.size[2];
        result[point] +=
            weight * solutionAt(&lattice, &level, &grid, row / grid.size[1], row % grid.size[1], point % grid.size[2]);
    }
}
