// The source stage: each sample's geometry, with the fit.

/** Keep what a sample reads, so that the simulation can move on. */
KERNEL void copyParticles(PARTICLE_PARAMETERS, GLOBAL real4* RESTRICT positions, GLOBAL real4* RESTRICT corrections,
                          GLOBAL int* RESTRICT order) {
    FOR_EACH(slot, numParticles) {
        positions[slot] = posq[slot];
#ifdef USE_MIXED_PRECISION
        corrections[slot] = posqCorrection[slot];
#endif
        order[slot] = particleInSlot[slot];
    }
}

/** Make these OpenMM's positions. `posq` keeps its charges. */
KERNEL void storePositions(GLOBAL const double* RESTRICT coordinates, int numParticles, GLOBAL real4* posq,
                           GLOBAL real4* posqCorrection) {
    FOR_EACH(i, numParticles) {
        GLOBAL const double* exact = coordinates + 3 * (mm_long)i;
        const real4 stored = make_real4((real)exact[0], (real)exact[1], (real)exact[2], posq[i].w);
        posq[i] = stored;
#ifdef USE_MIXED_PRECISION
        posqCorrection[i] =
            make_real4((real)(exact[0] - stored.x), (real)(exact[1] - stored.y), (real)(exact[2] - stored.z), 0);
#endif
    }
}

/** Copy the fit particles' positions into the order of the FitPlan. `fitIndex` is -1 for other particles. */
KERNEL void collectFitPositions(PARTICLE_PARAMETERS, double4 boxA, double4 boxB, double4 boxC,
                                GLOBAL int* RESTRICT status, int sample, GLOBAL const int* RESTRICT fitIndex,
                                GLOBAL double* RESTRICT fitPositions) {
    double box[9];
    unpackBox(boxA, boxB, boxC, box);
    FOR_EACH(slot, numParticles) {
        const int index = fitIndex[particleInSlot[slot]];
        if (index < 0)
            continue;
        double position[3];
        const bool isFinite = loadPosition(PARTICLES, box, slot, position);
        if (!isFinite)
            status[BAD_SAMPLE] = sample;
        // Such a sample is skipped later; until then the frame must stay finite.
        for (int k = 0; k < 3; k++)
            fitPositions[3 * index + k] = isFinite ? position[k] : 0;
    }
}

/** One work-group derives the sample's geometry. The parameters from `given` on are the FitPlan's. */
KERNEL void setGeometry(GLOBAL struct Geometry* RESTRICT result, double4 boxA, double4 boxB, double4 boxC,
                        double4 gridOrigin, double4 spacing, double weight, GLOBAL const int* RESTRICT status,
                        int sample, double4 fitTarget, struct FitRule given, int numFitted,
                        GLOBAL const double* RESTRICT positions, GLOBAL const int* RESTRICT parents,
                        GLOBAL const double* RESTRICT weights, GLOBAL double* RESTRICT offsets) {
    struct Geometry geometry;
    double origin[3];
    unpackBox(boxA, boxB, boxC, geometry.box);
    unpack(spacing, geometry.spacing);
    unpack(gridOrigin, origin);
    geometry.weight = weight;
    geometry.isDoubtful = 0;
    initializeFrame(&geometry.frame, geometry.box, origin);

#if ALIGNS || CENTERS
    LOCAL double scratch[GROUP_SCRATCH(NUM_FIT_SUMS, FIT_THREADS)];
    const struct FitRule rule = {given.doubtfulEdge, PERIODIC, given.axes, given.usesBrick, given.hasGuides};
    double target[3];
    unpack(fitTarget, target);
#endif
#if ALIGNS
    geometry.isDoubtful = alignGroup(&geometry.frame, &rule, numFitted, positions, parents, weights, target, scratch);
#elif CENTERS
    double centroid[3];
    geometry.isDoubtful = findGroup(&geometry.frame, &rule, numFitted, positions, parents, weights, offsets,
                                    status[BAD_SAMPLE] != sample, centroid, scratch);
    centerFrame(&geometry.frame, &rule, centroid, target);
#endif
    if (LOCAL_ID == 0)
        *result = geometry;
}
