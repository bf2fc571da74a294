// From OpenMM's positions to sources in the grid's frame, and the bookkeeping that both algorithms share.

/** The geometry of the current sample. Lengths are in nm. */
struct Geometry {
    struct Frame frame;
    double box[9];
    double spacing[3];
    /** The plan's reach. */
    double low[3];
    double high[3];
};

// The further words of the `counters` array.
#define NEXT_SLOT 1
#define NEXT_TILE 2
#define NUM_EXTRA_IMAGES 4  ///< two words, used by alternate samples so that one can be cleared while the other counts
#define NUM_STRAYS 6        ///< likewise

/** Copy the fit particles' positions into the order of the FitPlan. `fitIndex` is -1 for other particles. */
KERNEL void collectFitPositions(PARTICLE_PARAMETERS, double4 boxA, double4 boxB, double4 boxC,
                                GLOBAL const int* RESTRICT fitIndex, GLOBAL double4* RESTRICT fitPositions) {
    double box[9];
    unpack(boxA, box);
    unpack(boxB, box + 3);
    unpack(boxC, box + 6);
    FOR_EACH(slot, numParticles) {
        const int index = fitIndex[particleInSlot[slot]];
        double position[3];
        // Such a sample is skipped later; until then the frame must stay finite.
        if (index >= 0)
            fitPositions[index] = loadPosition(PARTICLES, box, slot, position)
                                      ? make_double4(position[0], position[1], position[2], 0.0)
                                      : make_double4(0.0, 0.0, 0.0, 0.0);
    }
}

/** Replace each thread's sums by those of the whole work-group, whose size is FIT_THREADS. */
DEVICE inline void sumOverGroup(double* sums, IN_LOCAL double* scratch) {
    for (int i = 0; i < NUM_FIT_SUMS; i++)
        scratch[i * FIT_THREADS + LOCAL_ID] = sums[i];
    SYNC_THREADS
    for (int stride = FIT_THREADS / 2; stride > 0; stride /= 2) {
        for (int item = LOCAL_ID; item < NUM_FIT_SUMS * stride; item += FIT_THREADS) {
            const int index = item / stride * FIT_THREADS + item % stride;
            scratch[index] += scratch[index + stride];
        }
        SYNC_THREADS
    }
    for (int i = 0; i < NUM_FIT_SUMS; i++)
        sums[i] = scratch[i * FIT_THREADS];
    SYNC_THREADS
}

/** One work-group derives the sample's geometry, fit included. */
KERNEL void setGeometry(GLOBAL struct Geometry* RESTRICT result, double4 boxA, double4 boxB, double4 boxC,
                        double4 gridOrigin, double4 spacing, double4 low, double4 high, double4 fitTarget,
                        GLOBAL const double4* RESTRICT fitPositions, GLOBAL const int* RESTRICT parents,
                        GLOBAL const double4* RESTRICT edgeWeights, int numFitParticles, int centeredAxes) {
    struct Geometry geometry;
    struct Frame* frame = &geometry.frame;
    double origin[3];
    unpack(boxA, geometry.box);
    unpack(boxB, geometry.box + 3);
    unpack(boxC, geometry.box + 6);
    unpack(spacing, geometry.spacing);
    unpack(low, geometry.low);
    unpack(high, geometry.high);
    unpack(gridOrigin, origin);
    initializeFrame(frame, geometry.box, origin);

#if ALIGNS || CENTERS
    LOCAL double scratch[NUM_FIT_SUMS * FIT_THREADS];
    double sums[NUM_FIT_SUMS] = {0};
    double target[3];
    double position[3];
    unpack(fitTarget, target);
#endif
#if ALIGNS
    for (int i = LOCAL_ID; i < numFitParticles; i += FIT_THREADS) {
        const int parent = parents[i];
        double parentPosition[3] = {0};
        if (parent >= 0)
            unpack(fitPositions[parent], parentPosition);
        unpack(fitPositions[i], position);
        for (int k = 0; k < 3; k++)
            position[k] -= parentPosition[k];
        if (PERIODIC && parent >= 0)
            shortenDisplacement(frame, position);
        const double4 packed = edgeWeights[i];
        const double weights[4] = {packed.x, packed.y, packed.z, packed.w};
        addAlignmentTerms(position, weights, sums);
    }
    sumOverGroup(sums, scratch);
    if (LOCAL_ID == 0)
        alignFrame(frame, sums, target);
#elif CENTERS
    double guess[3] = {0};
#if PERIODIC
    for (int i = LOCAL_ID; i < numFitParticles; i += FIT_THREADS) {
        unpack(fitPositions[i], position);
        addPhaseTerms(frame, position, sums);
    }
    sumOverGroup(sums, scratch);
    circularMean(frame, sums, guess);
    for (int i = 0; i < NUM_FIT_SUMS; i++)
        sums[i] = 0;
#endif
    for (int i = LOCAL_ID; i < numFitParticles; i += FIT_THREADS) {
        unpack(fitPositions[i], position);
        addCentroidTerms(frame, PERIODIC, position, guess, 1.0 / numFitParticles, sums);
    }
    sumOverGroup(sums, scratch);
    centerFrame(frame, PERIODIC, sums, target, centeredAxes);
#endif
    if (LOCAL_ID == 0)
        *result = geometry;
}

/** A source's images that may be within reach. If the boundary is open, its one position. */
struct Images {
    /** In cell coordinates if the boundary is periodic, else in the grid's frame. */
    double base[3];
    struct ImageRange range;
    int count;
};

/** Return the charge in a slot and find its images. A non-finite position has none, and marks the sample as bad. */
DEVICE inline real loadSource(PARTICLE_PARAMETERS, GLOBAL const real* RESTRICT charges, const struct Geometry* geometry,
                              GLOBAL int* counters, int sample, int slot, struct Images* images) {
    double position[3];
    images->count = 0;
    if (!loadPosition(PARTICLES, geometry->box, slot, position)) {
        counters[BAD_SAMPLE] = sample;
        return 0;
    }
    const real charge = charges[particleInSlot[slot]];
    if (charge == 0)
        return 0;
#if PERIODIC
    double moved[3];
    toGridFrame(&geometry->frame, position, moved);
    toCellCoordinates(&geometry->frame, moved, images->base);
    images->count = findImages(&geometry->frame, images->base, geometry->low, geometry->high, &images->range);
#else
    toGridFrame(&geometry->frame, position, images->base);
    images->count = 1;
#endif
    return charge;
}

/** Find one image in the grid's frame, and return whether it is within reach. */
DEVICE inline bool placeImage(const struct Geometry* geometry, const struct Images* images, int image,
                              double* position) {
#if PERIODIC
    imagePosition(&geometry->frame, images->base, &images->range, image, position);
#else
    for (int k = 0; k < 3; k++)
        position[k] = images->base[k];
#endif
    bool inside = true;
    for (int k = 0; k < 3; k++)
        inside = inside && position[k] >= geometry->low[k] && position[k] <= geometry->high[k];
    return inside;
}

/** Return whether the sample is good. One thread enters it in the tally: samples, skipped samples, the box's sum. */
DEVICE inline bool admitSample(GLOBAL const struct Geometry* geometry, GLOBAL const int* counters, int sample,
                               GLOBAL double* tally) {
    const bool good = counters[BAD_SAMPLE] != sample;
    if (GLOBAL_ID == 0)
        tally[good ? 0 : 1] += 1;
    if (good && GLOBAL_ID < 9)
        tally[2 + GLOBAL_ID] += geometry->box[GLOBAL_ID];
    return good;
}
