// What the portable headers of the probes ask of their includer. ProbeMath.h is its counterpart on the host.

// The loops' bounds are constants only once their functions are inlined.
#ifdef WARP_TEAMS
#undef PORTABLE
#define PORTABLE DEVICE __forceinline__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED
#endif

// Keeps the compiler from holding a whole table in registers across a loop.
#ifdef WARP_TEAMS
#define READ_MEMORY_ANEW asm volatile("" ::: "memory");
#else
#define READ_MEMORY_ANEW
#endif

typedef real Lanes;

DEVICE inline real signOf(real x) {
    return x < 0 ? -1 : 1;
}

DEVICE inline void turn(real periods, real* cosine, real* sine) {
    *cosine = cos((real)6.283185307179586 * periods);
    *sine = sin((real)6.283185307179586 * periods);
}

DEVICE inline void screenedCoulomb(real r2, real alpha, real* potential, real* factor) {
    const real inverse = inverseRoot(r2);
    const real gaussian = exp(-alpha * alpha * r2);
#ifdef USE_DOUBLE_PRECISION
    *potential = erfc(alpha * r2 * inverse) * inverse;
#else
    const real t = 1 / (1 + (real)ERFC_SCALE * alpha * r2 * inverse);
    *potential = ERFC_SERIES(t) * gaussian * inverse;
#endif
    *factor = (*potential + (real)1.1283791670955126 * alpha * gaussian) * inverse * inverse;
}

#define addToNode atomicAddReal

#ifdef USE_DOUBLE_PRECISION
typedef double4 Packed;

DEVICE inline Packed pack(const double* at, real charge) {
    return make_double4(at[0], at[1], at[2], charge);
}

DEVICE inline real chargeOf(Packed source) {
    return source.w;
}

DEVICE inline void separatePacked(Packed site, Packed source, real* u) {
    u[0] = site.x - source.x - rint(site.x - source.x);
    u[1] = site.y - source.y - rint(site.y - source.y);
    u[2] = site.z - source.z - rint(site.z - source.z);
}
#else
// Coordinates in 32-bit fixed point: their differences are exact and wrap by themselves.
typedef int4 Packed;
#define FIXED_PERIOD 4294967296.0

union FloatBits {
    float number;
    int bits;
};

DEVICE inline int toFixed(double periods) {
    return (int)(unsigned int)(mm_long)(periods * FIXED_PERIOD);
}

DEVICE inline Packed pack(const double* at, real charge) {
    union FloatBits stored;
    stored.number = charge;
    return make_int4(toFixed(at[0]), toFixed(at[1]), toFixed(at[2]), stored.bits);
}

DEVICE inline real chargeOf(Packed source) {
    union FloatBits stored;
    stored.bits = source.w;
    return stored.number;
}

DEVICE inline real fixedDifference(int a, int b) {
    return (real)(int)((unsigned int)a - (unsigned int)b) * (real)(1 / FIXED_PERIOD);
}

DEVICE inline void separatePacked(Packed site, Packed source, real* u) {
    u[0] = fixedDifference(site.x, source.x);
    u[1] = fixedDifference(site.y, source.y);
    u[2] = fixedDifference(site.z, source.z);
}
#endif
