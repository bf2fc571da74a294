// What can be checked of the CUDA back end without a GPU.

#include <gmock/gmock.h>

#include "../cuda/Compile.h"
#include "cuda/CudaProgram.h"

namespace PotMap::EP {
namespace {

/** Returns the compiler's log. */
std::string compile(const Job& job, int architecture) {
    std::string source;
    for (const auto& [name, value] : CudaProgram::defines(job)) {
        source.append("#define ").append(name).append(" ").append(value).append("\n");
    }
    return expectProgramCompiles(source + CudaProgram::source(), architecture);
}

TEST(CudaProgram, CompilesWithoutWarnings) {
    EXPECT_EQ(compile({24, true}, 75), "");
    // CUDA 12 warns of the old architecture itself, and names no line of the program for that.
    EXPECT_THAT(compile({24, true}, oldest()), testing::Not(testing::HasSubstr("default_program")));
    EXPECT_EQ(compile({36, false}, Hopper), "");
}

}  // namespace
}  // namespace PotMap::EP
