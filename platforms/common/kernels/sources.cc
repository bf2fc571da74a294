// From OpenMM's positions to sources in the grid's frame, and the bookkeeping that all accumulators share.

/** The geometry of the current sample. Lengths are in nm. */
struct Geometry {
    struct Frame frame;
    double box[9];
    double spacing[3];
    double weight;
    mm_long isDoubtful;
};

/** The host's Tally, then the hash of the sample under way. */
struct Tally {
    mm_long numSamples;
    mm_long numSkipped;
    mm_long numDoubtful;
    double weight;
    double squaredWeight;
    double box[9];
    Word frames[NUM_SKETCH_BUCKETS];
    Word hash;
};

// The words of an accumulator's `counters` array.
#define NEXT_SLOT 0
#define NEXT_TILE 1
#define NUM_EXTRA_IMAGES 2  ///< two words, used by alternate samples so that one can be cleared while the other counts
#define NUM_STRAYS 4        ///< likewise

/** One accumulator keeps the tally. The others have a `hashMask` of -1. */
#define SAMPLE_PARAMETERS                                                                           \
    GLOBAL const struct Geometry *RESTRICT sharedGeometry, GLOBAL int *RESTRICT status, int sample, \
        GLOBAL struct Tally *RESTRICT tally, int hashMask
#define SAMPLE sharedGeometry, status, sample, tally, hashMask

/** `strengths` is 0 for particles of other accumulators. */
#define SOURCE_PARAMETERS                                                                                             \
    PARTICLE_PARAMETERS, SAMPLE_PARAMETERS, GLOBAL const real *RESTRICT strengths, int needsImages, double4 reachLow, \
        double4 reachHigh
#define SOURCES PARTICLES, SAMPLE, strengths, needsImages, reachLow, reachHigh

/** A source's images that may be within reach. If the boundary is open, its one position. */
struct Images {
    /** In cell coordinates if the boundary is periodic, else in the grid's frame. */
    double base[3];
    struct ImageRange range;
    int count;
    double low[3];
    double high[3];
};

/**
 * Return the weighted strength in a slot and find its images. A non-finite position has none, and marks the sample as
 * bad. `geometry` is a copy of the shared one.
 */
DEVICE inline real loadSource(SOURCE_PARAMETERS, const struct Geometry* geometry, int slot, struct Images* images) {
    double position[3];
    images->count = 0;
    unpack(reachLow, images->low);
    unpack(reachHigh, images->high);
    if (!loadPosition(PARTICLES, geometry->box, slot, position)) {
        status[BAD_SAMPLE] = sample;
        return 0;
    }
    const int particle = particleInSlot[slot];
    const real strength = strengths[particle] * (real)geometry->weight;
    if (hashMask >= 0 && (particle & hashMask) == 0)
        ATOMIC_ADD(&tally->hash, hashParticle(particle, position));
    if (strength == 0)
        return 0;
#if PERIODIC
    double moved[3];
    toGridFrame(&geometry->frame, position, moved);
    toCellCoordinates(&geometry->frame, moved, images->base);
    if (needsImages) {
        struct ImageBounds bounds;
        boundImages(&geometry->frame, images->low, images->high, &bounds);
        images->count = findImages(&bounds, images->base, &images->range);
    }
#else
    toGridFrame(&geometry->frame, position, images->base);
    images->count = 1;
#endif
    return strength;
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
        inside = inside && position[k] >= images->low[k] && position[k] <= images->high[k];
    return inside;
}

/** Return whether the sample is good, and enter it in the tally. The threads that do so have the least other work. */
DEVICE inline bool admitSample(SAMPLE_PARAMETERS) {
    const bool good = status[BAD_SAMPLE] != sample;
    const int fromLast = (int)GLOBAL_SIZE - 1 - (int)GLOBAL_ID;
    if (hashMask < 0 || fromLast > 9)
        return good;
    const double weight = sharedGeometry->weight;
    if (fromLast < 9) {
        tally->box[fromLast] += good ? weight * sharedGeometry->box[fromLast] : 0;
        return good;
    }
    if (good) {
        status[BAD_SAMPLE] = 0;  // The next sample has the number of the one before.
        tally->numSamples++;
        tally->numDoubtful += sharedGeometry->isDoubtful;
        tally->weight += weight;
        tally->squaredWeight += weight * weight;
        addToSketch(tally->frames, tally->hash);
    } else {
        tally->numSkipped++;
    }
    tally->hash = 0;
    return good;
}
