// The lists of one sample's sources that meshes and plane averages work from.

/**
 * `listed` holds the images within reach, and `inCell` each source of a cell mesh once. With several layers,
 * `listedLayers` is parallel to both, and from `numParticles` on also to the strays, which never come with images.
 */
#define LIST_PARAMETERS                                                                          \
    GLOBAL int *RESTRICT counters, GLOBAL real4 *RESTRICT listed, GLOBAL real4 *RESTRICT inCell, \
        GLOBAL real4 *RESTRICT strays, GLOBAL int *RESTRICT listedLayers, int numKeptSlots

/** Where the array of an entry's layer starts, if each layer's has `length` values. */
#define LAYER_START(entry, length) (LAYERED ? listedLayers[entry] * (mm_long)(length) : 0)

/**
 * A source's first image within reach keeps its slot, or leaves a strength of zero there. Further ones follow.
 * `numKeptSlots` is `numParticles`, or 0 if all images are to follow each other without gaps.
 */
KERNEL void listSources(SOURCE_PARAMETERS, LIST_PARAMETERS, GLOBAL const int* RESTRICT layers) {
    const int parity = sample % 2;
    if (GLOBAL_ID == 0) {
        counters[NUM_EXTRA_IMAGES + 1 - parity] = 0;
        counters[NUM_STRAYS + 1 - parity] = 0;
    }
    const struct Geometry geometry = *sharedGeometry;
    FOR_EACH(slot, numParticles) {
        struct Images images;
        const real strength = loadSource(SOURCES, &geometry, slot, &images);
        const int layer = LAYERED ? layers[particleInSlot[slot]] : 0;
        const bool keepsSlot = slot < numKeptSlots;
        if (LAYERED && keepsSlot)
            listedLayers[slot] = layer;
        real4 first = make_real4(0, 0, 0, 0);
#if CELL_MESH
        inCell[slot] = strength == 0
                           ? first
                           : make_real4((real)images.base[0], (real)images.base[1], (real)images.base[2], strength);
#endif
        for (int image = 0; image < images.count; image++) {
            double position[3];
            const bool isInReach = placeImage(&geometry, &images, image, position);
            // The squared distance of a stray must not overflow.
            for (int k = 0; HAS_STRAYS && k < 3; k++)
                position[k] = min(max(position[k], -1e15), 1e15);
            const real4 source = make_real4((real)position[0], (real)position[1], (real)position[2], strength);
            if (isInReach && keepsSlot && first.w == 0) {
                first = source;
            } else if (isInReach || HAS_STRAYS) {
                const int extra = ATOMIC_ADD(&counters[(isInReach ? NUM_EXTRA_IMAGES : NUM_STRAYS) + parity], 1);
                if (isInReach)
                    listed[numKeptSlots + extra] = source;
                else
                    strays[extra] = source;
                if (LAYERED)
                    listedLayers[numKeptSlots + extra] = layer;
            }
        }
        if (needsImages && keepsSlot)
            listed[slot] = first;
    }
}
