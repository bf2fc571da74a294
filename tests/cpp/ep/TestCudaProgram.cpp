// What can be checked of the CUDA back end without a GPU.

#include <gmock/gmock.h>
#include <nvrtc.h>

#include "cuda/CudaProgram.h"

namespace PotMap::EP {
namespace {

/** Compiles to machine code, with the options that CudaContext uses, and returns the compiler's log. */
std::string compile(const Job& job, int architecture) {
    std::string source;
    for (const auto& [name, value] : CudaProgram::defines(job)) {
        source.append("#define ").append(name).append(" ").append(value).append("\n");
    }
    source += CudaProgram::source();
    nvrtcProgram program = nullptr;
    EXPECT_EQ(nvrtcCreateProgram(&program, source.c_str(), nullptr, 0, nullptr, nullptr), NVRTC_SUCCESS);
    const std::string target = "-arch=sm_" + std::to_string(architecture);
    const std::array<const char*, 2> options{target.c_str(), "--use_fast_math"};
    EXPECT_EQ(nvrtcCompileProgram(program, options.size(), options.data()), NVRTC_SUCCESS);
    std::size_t size = 0;
    EXPECT_EQ(nvrtcGetProgramLogSize(program, &size), NVRTC_SUCCESS);
    std::vector<char> log(size + 1);
    EXPECT_EQ(nvrtcGetProgramLog(program, log.data()), NVRTC_SUCCESS);
    EXPECT_EQ(nvrtcDestroyProgram(&program), NVRTC_SUCCESS);
    return log.data();
}

TEST(CudaProgram, CompilesWithoutWarnings) {
    EXPECT_EQ(compile({24, true}, 75), "");
    EXPECT_EQ(compile({36, false}, 90), "");
}

}  // namespace
}  // namespace PotMap::EP
