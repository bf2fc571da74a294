cmake_minimum_required(VERSION 3.24)
project(OpenMMPotMap VERSION 0.1.0 LANGUAGES CXX)

option(POTMAP_BUILD_TESTS "Build the C++ tests" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Dependencies)
include(Helpers)

add_subdirectory(core)
add_subdirectory(io)
add_subdirectory(openmmapi)
add_subdirectory(serialization)
if(TARGET OpenMM::CUDA)
    add_subdirectory(platforms/cuda/utilities)
endif()
add_subdirectory(ep)

if(SKBUILD)
    add_subdirectory(python)
endif()

if(POTMAP_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests/cpp)
endif()
