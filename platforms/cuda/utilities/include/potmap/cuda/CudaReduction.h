#pragma once

namespace PotMap {

/**
 * CUDA source to put before a kernel's own. It defines `T warpSum(T)` and `T blockSum(T)` for 32- and 64-bit numbers;
 * kernels/reduction.cu has their rules.
 */
const char* cudaReductionSource();

}  // namespace PotMap
