find_package(GTest REQUIRED)
add_subdirectory(cuda)
add_subdirectory(ep)
add_subdirectory(io)

# The oracle is a library of its own so that it cannot include the product's headers.
add_library(potmap_oracle STATIC ChannelOracle.cpp Frames.cpp Oracle.cpp ProbeOracle.cpp)
target_link_libraries(potmap_oracle PUBLIC OpenMM::OpenMM)
target_compile_options(potmap_oracle PRIVATE -fcx-limited-range)  # complex products without a test for NaN
embed_text(potmap_oracle TestData.h Testing::Data ../data/water.txt)

add_executable(potmap-tests
    Harness.cpp TestAlignment.cpp TestAverage.cpp TestBadInput.cpp TestChannels.cpp TestCheckpoints.cpp TestCpu.cpp
    TestDirect.cpp TestFollowing.cpp TestMesh.cpp TestPlanner.cpp TestPoisson.cpp TestProbes.cpp TestWeights.cpp)
target_link_libraries(potmap-tests PRIVATE potmap_oracle OpenMMPotMap GTest::gtest_main)
target_compile_options(potmap-tests PRIVATE -O1)  # compiles in half the time; the work is in the libraries
target_compile_definitions(potmap-tests PRIVATE
    BUILT_OPENMM_PLUGIN_DIR="${OPENMM_DIR}/lib/plugins" BUILT_POTMAP_PLUGIN_DIR="${PROJECT_BINARY_DIR}/lib/plugins")

# The program carries its data, so that it can be copied to a machine with a GPU.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../data/checkpoint-v1.bin)
file(READ ../data/checkpoint-v1.bin hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
file(CONFIGURE OUTPUT generated/StoredCheckpoint.h CONTENT [[
#pragma once
#include <string_view>
namespace Testing::Data {
using namespace std::string_view_literals;
inline constexpr auto checkpointVersion1 = "@escaped@"sv;
}
]] @ONLY)
target_include_directories(potmap-tests SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# add_common_tests(<name> <GoogleTest filter> [<more of add_test>...])
function(add_common_tests name filter)
    add_test(NAME ${name} COMMAND potmap-tests --gtest_brief=1 --gtest_filter=${filter} ${ARGN})
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "PASSED  . 0 tests.*SKIPPED . [0-9]+ tests?\\.\n$")
endfunction()

add_common_tests(Host "-*/*")
add_common_tests(Reference "*/Reference")
add_common_tests(CPU "*/CPU")
# The best instruction set has just run every case. These reach every vectorised loop on the others.
foreach(name AVX2 SSE4 SSE2)
    add_common_tests(CPU_${name} "CpuLoops.*:DirectSum.Smearing/CPU:*.ChargeOnAGridPoint/CPU:MeshSum.Odd*/CPU:Alignment.ASmallGrid*/CPU:Smoke*/CPU:Channels.GroupsInChang*/CPU:Channels.AScreened*/CPU:Probes.*Box*/CPU:Probes.Open*/CPU:Poisson.Agrees*/CPU")
    set_tests_properties(CPU_${name} PROPERTIES
        ENVIRONMENT POTMAP_CPU_INSTRUCTIONS=${name} SKIP_REGULAR_EXPRESSION "is ${name}, but this processor runs")
endforeach()
add_common_tests(CUDA "*/CUDA_*")
# PoCL takes seconds to compile each kernel. These few cases reach each kernel of the map; `ctest -C long` runs all.
add_common_tests(OpenCL "Smoke*/OpenCL_mixed:Channels.GroupsInChanging*/OpenCL_mixed:Channels.Sheets*/OpenCL_mixed:Probes.SeriesSpans*/OpenCL_mixed:Probes.EveryAtom*/OpenCL_mixed:Poisson.Agrees*/OpenCL_mixed")
add_common_tests(OpenCL_Mesh "Mesh*/OpenCL_mixed:Channels*/OpenCL_mixed" CONFIGURATIONS long)
add_common_tests(OpenCL_Rest "*/OpenCL_mixed-Mesh*:Channels*" CONFIGURATIONS long)
