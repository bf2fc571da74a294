// What the solver's portable code needs on a device, beyond dialect.cc.

/** Neither value is negative, so their bits are in order. A look at the old one would make the thread wait. */
DEVICE inline void lowerShared(GLOBAL float* address, float value) {
#ifdef __OPENCL_VERSION__
    atomic_min((volatile GLOBAL int*)address, as_int(value));
#else
    atomicMin((int*)address, __float_as_int(value));
#endif
}

DEVICE inline void addFloat(GLOBAL float* address, float value) {
    ADD_ATOMICALLY(float, unsigned int, address, value);
}
