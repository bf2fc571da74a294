// What both algorithms of the probes share. ProbeLayout describes the ranks, the probes and the readings.

/** The sample's sources by rank, as coordinates along the box vectors and a charge, and the probes that read them. */
#define PROBE_PARAMETERS                                                                   \
    GLOBAL const struct Cell *RESTRICT sharedCell, GLOBAL const double4 *RESTRICT sources, \
        GLOBAL const int4 *RESTRICT probes, GLOBAL const int *RESTRICT excludedRanks,      \
        GLOBAL const int *RESTRICT exclusionStarts, int numProbes, GLOBAL const int *RESTRICT skipped, int row

/** Where readings go. `shape` holds the values of a reading, the groups, and the groups of the series. */
#define OUTPUT_PARAMETERS int4 shape, double weight, GLOBAL double *RESTRICT sums, GLOBAL real *RESTRICT series

#define NUM_VALUES 5

/** Add a part of one value of a group's reading to the block's sums, and to the series if that tells groups apart. */
DEVICE inline void addToGroup(OUTPUT_PARAMETERS, int numProbes, int row, int probe, int value, int group, real part) {
    const int index = (probe * shape.x + value) * shape.y + group;
    addShared(sums + index, weight * part);
    if (shape.z > 1)
        atomicAddReal(series + row * numProbes * shape.x * shape.y + index, part);
}

/** Add it to the series if that holds totals. */
DEVICE inline void addToTotal(OUTPUT_PARAMETERS, int numProbes, int row, int probe, int value, real part) {
    if (shape.z == 1)
        atomicAddReal(series + (row * numProbes + probe) * shape.x + value, part);
}

#define OUTPUT shape, weight, sums, series, numProbes, row

PORTABLE void loadSite(const struct Cell* cell, GLOBAL const double4* sources, int4 probe, int end, struct Site* site) {
    double first[3];
    double second[3];
    unpack(sources[probe.y], first);
    unpack(sources[probe.z], second);
    locateSite(cell, probe.x, end, first, second, site);
}

/** Begin a sample. `alpha` is 0 if the boundary is open, and the box then only serves to unwrap. */
KERNEL void placeProbeSources(PARTICLE_PARAMETERS, double4 boxA, double4 boxB, double4 boxC, double alpha,
                              GLOBAL const int* RESTRICT rankOfParticle, GLOBAL const real* RESTRICT charges,
                              GLOBAL const double* RESTRICT points, int numPoints, GLOBAL int* RESTRICT skipped,
                              int row, GLOBAL struct Cell* RESTRICT sharedCell, GLOBAL real* RESTRICT waves,
                              GLOBAL double4* RESTRICT sources) {
    const double origin[3] = {0, 0, 0};
    const double unitBox[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    double box[9];
    double cellBox[9];
    unpackBox(boxA, boxB, boxC, box);
    for (int i = 0; i < 9; i++)
        cellBox[i] = alpha > 0 ? box[i] : unitBox[i];
    struct Frame frame;
    initializeFrame(&frame, cellBox, origin);

    // The last threads have the fewest particles.
    const struct Truncation cut = TRUNCATION;
    for (int index = GLOBAL_SIZE - 1 - GLOBAL_ID; index <= NUM_WAVES; index += GLOBAL_SIZE) {
        struct Cell cell;
        initializeCell(&frame, alpha, &cell);
        if (index == NUM_WAVES)
            *sharedCell = cell;
        else
            tabulateWave(&cell, cut.waves, index, waves);
    }

    FOR_EACH(slot, numParticles + numPoints) {
        double position[3];
        int rank = slot;
        if (slot < numParticles) {
            rank = rankOfParticle[particleInSlot[slot]];
            if (!loadPosition(PARTICLES, box, slot, position))
                skipped[row] = 1;
        } else {
            for (int k = 0; k < 3; k++)
                position[k] = points[3 * (slot - numParticles) + k];
        }
        double at[3] = {position[0], position[1], position[2]};
        if (alpha > 0)
            toCellCoordinates(&frame, position, at);
        sources[rank] = make_double4(at[0], at[1], at[2], slot < numParticles ? (double)charges[rank] : 0.0);
    }
}

KERNEL void addAppliedField(PROBE_PARAMETERS, OUTPUT_PARAMETERS, double4 appliedField, int group) {
    const struct Cell cell = *sharedCell;
    double field[3];
    unpack(appliedField, field);
    FOR_EACH(probe, skipped[row] ? 0 : numProbes) {
        real values[NUM_VALUES] = {0, 0, 0, 0, 0};
        for (int end = 0; end < countSites(probes[probe].x); end++) {
            struct Site site;
            struct Reading reading;
            loadSite(&cell, sources, probes[probe], end, &site);
            readUniformField(&cell, &site, field, &reading);
            addSite(&site, &reading, values);
        }
        for (int i = 0; i < shape.x; i++) {
            addToGroup(OUTPUT, probe, i, group, values[i]);
            addToTotal(OUTPUT, probe, i, values[i]);
        }
    }
}

/** Add one block's sums to another's, and leave zeros. */
KERNEL void absorbBlock(GLOBAL double* RESTRICT kept, GLOBAL double* RESTRICT absorbed, int count) {
    FOR_EACH(i, count) {
        kept[i] += absorbed[i];
        absorbed[i] = 0;
    }
}
