// Sums across threads. The order of the additions is fixed, so floating-point results repeat exactly.

/** Gives each of a warp's 32 threads, which must all call it, the sum of their values. */
template <typename T>
__device__ inline T warpSum(T value) {
    for (int distance = 16; distance > 0; distance /= 2) {
        value += __shfl_xor_sync(0xffffffff, value, distance);
    }
    return value;
}

/** Gives each thread of a one-dimensional block of whole warps, which must all call it, the sum of their values. */
template <typename T>
__device__ inline T blockSum(T value) {
    __shared__ T sumOfWarp[32];
    const unsigned int lane = threadIdx.x % 32;
    value = warpSum(value);
    __syncthreads();  // Slower warps may still be reading the previous call's sums.
    if (lane == 0) {
        sumOfWarp[threadIdx.x / 32] = value;
    }
    __syncthreads();
    return warpSum(lane < blockDim.x / 32 ? sumOfWarp[lane] : T(0));
}
