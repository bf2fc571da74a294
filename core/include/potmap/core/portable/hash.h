#pragma once

// A sketch of which frames an average holds. A frame's hash falls into a bucket, which keeps the largest that it has
// seen. Two sketches with the same entry in some bucket have a frame in common.

#define NUM_SKETCH_BUCKETS 256

/** The finaliser of SplitMix64. */
PORTABLE Word scramble(Word bits) {
    bits = (bits ^ (bits >> 30)) * (Word)0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * (Word)0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

/** A frame's hash is the sum of these over some particles. Positions count as single precision holds them. */
PORTABLE Word hashParticle(int particle, const double* position) {
    Word hash = (Word)particle;
    for (int k = 0; k < 3; k++)
        hash = scramble(hash + (Word)(((double)(float)fmin(fmax(position[k], -1e6), 1e6) + 1e6) * 1048576.0));
    return hash;
}

PORTABLE void addToSketch(IN_GLOBAL Word* sketch, Word hash) {
    const Word entry = hash >> 1;
    if (entry > sketch[entry % NUM_SKETCH_BUCKETS])
        sketch[entry % NUM_SKETCH_BUCKETS] = entry;
}
