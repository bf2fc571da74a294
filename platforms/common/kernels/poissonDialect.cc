// What the solver's portable code needs on a device, beyond dialect.cc.

/** Neither value is negative, so their bits are in the same order as they are. */
DEVICE inline void lowerShared(GLOBAL float* address, float value) {
    if (value >= *address)
        return;
#ifdef __OPENCL_VERSION__
    atomic_min((volatile GLOBAL int*)address, as_int(value));
#else
    atomicMin((int*)address, __float_as_int(value));
#endif
}

DEVICE inline void addFloat(GLOBAL float* address, float value) {
    ADD_ATOMICALLY(float, unsigned int, address, value);
}
