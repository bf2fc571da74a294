// OpenMM's own clearBuffer() stops at 2 GB.

KERNEL void clearWords(GLOBAL int* RESTRICT words, mm_long count) {
    for (mm_long i = GLOBAL_ID; i < count; i += GLOBAL_SIZE)
        words[i] = 0;
}
