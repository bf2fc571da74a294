#pragma once

#include <gtest/gtest.h>
#include <nvrtc.h>

#include <array>
#include <string>
#include <vector>

namespace PotMap {

inline constexpr int Hopper = 90;

/** The oldest architecture that this compiler knows: 50 in CUDA 12, and 75 in CUDA 13. */
inline int oldest() {
    int count = 0;
    nvrtcGetNumSupportedArchs(&count);
    std::vector<int> ascending(count);
    nvrtcGetSupportedArchs(ascending.data());
    return ascending.at(0);
}

/** What OpenMM's CudaContext puts before a program, as far as the kernels use it. */
inline std::string commonCompute(const std::string& precision) {
    const std::string real = precision == "DOUBLE" ? "double" : "float";
    std::string text = "#define USE_" + precision + "_PRECISION 1\n";
    text += "typedef " + real + " real; typedef " + real + "2 real2; typedef " + real + "4 real4;\n";
    text += "#define make_real2 make_" + real + "2\n#define make_real4 make_" + real + "4\n";
    return text + R"(
        typedef long long mm_long;
        typedef unsigned long long mm_ulong;
        #define KERNEL extern "C" __global__
        #define DEVICE __device__
        #define GLOBAL
        #define LOCAL __shared__
        #define RESTRICT __restrict__
        #define LOCAL_ID threadIdx.x
        #define LOCAL_SIZE blockDim.x
        #define GROUP_ID blockIdx.x
        #define NUM_GROUPS gridDim.x
        #define GLOBAL_ID (GROUP_ID * blockDim.x + LOCAL_ID)
        #define GLOBAL_SIZE (NUM_GROUPS * blockDim.x)
        #define SYNC_THREADS __syncthreads();
        #define ATOMIC_ADD atomicAdd
        #define SQRT sqrt
        #define RSQRT rsqrt
    )";
}

/** Compiles to machine code, with the options that CudaContext uses, and returns the compiler's log. */
inline std::string expectProgramCompiles(const std::string& source, int architecture) {
    nvrtcProgram program = nullptr;
    EXPECT_EQ(nvrtcCreateProgram(&program, source.c_str(), nullptr, 0, nullptr, nullptr), NVRTC_SUCCESS);
    const std::string target = "-arch=sm_" + std::to_string(architecture);
    const std::array options{target.c_str(), "--use_fast_math"};
    const nvrtcResult result = nvrtcCompileProgram(program, options.size(), options.data());
    std::size_t size = 0;
    EXPECT_EQ(nvrtcGetProgramLogSize(program, &size), NVRTC_SUCCESS);
    std::vector<char> log(size + 1);
    EXPECT_EQ(nvrtcGetProgramLog(program, log.data()), NVRTC_SUCCESS);
    EXPECT_EQ(nvrtcDestroyProgram(&program), NVRTC_SUCCESS);
    EXPECT_EQ(result, NVRTC_SUCCESS) << log.data();
    return log.data();
}

inline void expectSourceCompiles(const std::string& kernels, const std::string& precision, int architecture) {
    expectProgramCompiles(commonCompute(precision) + kernels, architecture);
}

}  // namespace PotMap
