// What a plane average does in every sample. The host convolves the rows.

/**
 * `rows` is indexed [copy][layer][node or point]. The copies keep threads from all adding to the same few nodes.
 * `lengths` and `sizes` hold a Line; then come the axis and the number of copies.
 */
KERNEL void spreadOnLines(SAMPLE_PARAMETERS, LIST_PARAMETERS, int numParticles, int numLayers, double4 lengths,
                          int4 sizes, GLOBAL double* RESTRICT rows) {
    if (!admitSample(SAMPLE))
        return;
    const struct Line line = {lengths.x, lengths.y, lengths.z, lengths.w, sizes.x, sizes.y};
    const int rowLength = line.numNodes + line.numPoints;
    GLOBAL double* copy = rows + (int)GROUP_ID % sizes.w * (mm_long)numLayers * rowLength;
    FOR_EACH(slot, numParticles) {
        const real4 source = inCell[slot];
        if (source.w != 0)
            addToLine(&line, sizes.z == 0 ? source.x : (sizes.z == 1 ? source.y : source.z), source.w,
                      copy + LAYER_START(slot, rowLength));
    }
}
