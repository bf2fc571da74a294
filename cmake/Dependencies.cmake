# Finds OpenMM, the other libraries, and the optional GPU toolkits.
#
# Targets: OpenMM::OpenMM, hwy::hwy, FFTW::double, FFTW::float, ZLIB::ZLIB and nlohmann_json::nlohmann_json;
# OpenMM::CUDA, OpenMM::OpenCL and OpenMM::HIP for each platform that is built; OpenMM::Amoeba if OpenMM has it.

set(supported_openmm "8\\.[56]")
if(POTMAP_FETCH_DEPENDENCIES)
    include(FetchDependencies)
endif()

if(NOT OPENMM_DIR)
    find_package(Python COMPONENTS Interpreter)
    execute_process(
        COMMAND ${Python_EXECUTABLE} -c "import openmm.version as v; print(v.openmm_library_path)"
        OUTPUT_VARIABLE library_dir OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(NOT library_dir)
        message(FATAL_ERROR "Python cannot import openmm. Install it, or set OPENMM_DIR to OpenMM's prefix.")
    endif()
    cmake_path(GET library_dir PARENT_PATH prefix)
    set(OPENMM_DIR ${prefix} CACHE PATH "The prefix that OpenMM is installed in")
endif()
list(APPEND CMAKE_PREFIX_PATH ${OPENMM_DIR})

# OpenMM may have been built with a newer C++ library than the compiler's own; it finds that one at run time.
add_library(OpenMM::OpenMM SHARED IMPORTED)
set_target_properties(OpenMM::OpenMM PROPERTIES
    IMPORTED_LOCATION ${OPENMM_DIR}/lib/libOpenMM.so
    INTERFACE_INCLUDE_DIRECTORIES ${OPENMM_DIR}/include
    INTERFACE_LINK_OPTIONS LINKER:--allow-shlib-undefined)

if(EXISTS ${OPENMM_DIR}/lib/libOpenMMAmoeba.so)
    add_library(OpenMM::Amoeba SHARED IMPORTED)
    set_target_properties(OpenMM::Amoeba PROPERTIES
        IMPORTED_LOCATION ${OPENMM_DIR}/lib/libOpenMMAmoeba.so INTERFACE_LINK_LIBRARIES OpenMM::OpenMM)
endif()

# OpenMM's headers do not state its version, so ask the library.
if(NOT OPENMM_VERSION)
    try_run(exit_code compiled ${PROJECT_BINARY_DIR}/openmm-version ${CMAKE_CURRENT_LIST_DIR}/PrintOpenMMVersion.cpp
        LINK_LIBRARIES OpenMM::OpenMM COMPILE_OUTPUT_VARIABLE log RUN_OUTPUT_VARIABLE OPENMM_VERSION)
    if(NOT compiled OR NOT exit_code EQUAL 0)
        message(FATAL_ERROR "No usable OpenMM in ${OPENMM_DIR}; set OPENMM_DIR to its prefix.\n${log}${OPENMM_VERSION}")
    endif()
endif()
string(REGEX MATCH "^[0-9]+\\.[0-9]+" openmm_series "${OPENMM_VERSION}")
if(NOT openmm_series MATCHES "^${supported_openmm}$")
    message(FATAL_ERROR "${OPENMM_DIR} holds OpenMM ${OPENMM_VERSION}. Set OPENMM_DIR to the prefix of 8.5 or 8.6.")
elseif(POTMAP_OPENMM AND NOT POTMAP_OPENMM STREQUAL openmm_series)
    message(FATAL_ERROR "${OPENMM_DIR} holds OpenMM ${OPENMM_VERSION}, not ${POTMAP_OPENMM}. ${fetch_failure}")
endif()

if(fetch_failure)
    find_package(hwy 1.3 CONFIG QUIET)
    if(NOT hwy_FOUND)
        message(FATAL_ERROR
            "${fetch_failure}\nThe build needs that, or Highway 1.3, FFTW, zlib and nlohmann_json on this machine.")
    endif()
endif()
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(nlohmann_json 3.9 CONFIG REQUIRED)
find_package(hwy 1.3 CONFIG REQUIRED)
target_link_options(hwy::hwy INTERFACE LINKER:--allow-shlib-undefined)  # As for OpenMM, but with libgcc.

# FFTW's own CMake files are missing or broken in most packages of it.
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_double_LIBRARY fftw3 REQUIRED)
find_library(FFTW_float_LIBRARY fftw3f REQUIRED)
foreach(precision double float)
    add_library(FFTW::${precision} UNKNOWN IMPORTED)
    set_target_properties(FFTW::${precision} PROPERTIES
        IMPORTED_LOCATION ${FFTW_${precision}_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${FFTW_INCLUDE_DIR})
endforeach()

# import_openmm_platform(<name> <variables>...)
# Defines OpenMM::<name> if the option POTMAP_BUILD_<NAME> allows it and all the variables hold something found.
function(import_openmm_platform name)
    string(TOUPPER POTMAP_BUILD_${name} option)
    string(TOLOWER ${name} folder)
    set(library ${OPENMM_DIR}/lib/plugins/libOpenMM${name}.so)
    set(missing)
    foreach(variable IN LISTS ARGN)
        if(NOT ${variable})
            list(APPEND missing ${variable})
        endif()
    endforeach()
    if(NOT EXISTS ${library})
        list(APPEND missing ${library})
    endif()
    list(JOIN missing ", " missing)

    if(NOT ${option})
        message(STATUS "Building without ${name}: ${option} is off")
    elseif(missing AND ${option} STREQUAL "AUTO")
        message(STATUS "Building without ${name}: could not find ${missing}")
    elseif(missing)
        message(FATAL_ERROR "${option} is on, but these were not found: ${missing}")
    else()
        message(STATUS "Building with ${name}")
        add_library(OpenMM::${name} SHARED IMPORTED)
        set_target_properties(OpenMM::${name} PROPERTIES
            IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES ${OPENMM_DIR}/include/openmm/${folder})
        target_link_libraries(OpenMM::${name} INTERFACE OpenMM::OpenMM)
    endif()
endfunction()

# Kernels are compiled at run time, so headers and the driver's stub are enough: nvcc and hipcc are not needed.
set(cuda_hints ${CUDAToolkit_ROOT} ${OPENMM_DIR}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux ENV CUDA_HOME /usr/local/cuda)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_hints} PATH_SUFFIXES include)
find_library(CUDA_DRIVER_LIBRARY cuda HINTS ${cuda_hints} PATH_SUFFIXES lib/stubs lib64/stubs)
find_library(CUDA_NVRTC_LIBRARY nvrtc HINTS ${cuda_hints} PATH_SUFFIXES lib lib64)
import_openmm_platform(CUDA CUDA_INCLUDE_DIR CUDA_DRIVER_LIBRARY)
if(TARGET OpenMM::CUDA)
    target_include_directories(OpenMM::CUDA INTERFACE ${CUDA_INCLUDE_DIR})
    target_link_libraries(OpenMM::CUDA INTERFACE ${CUDA_DRIVER_LIBRARY})
endif()

find_package(OpenCL QUIET)
import_openmm_platform(OpenCL OpenCL_INCLUDE_DIR OpenCL_LIBRARY)
if(TARGET OpenMM::OpenCL)
    target_compile_definitions(OpenMM::OpenCL INTERFACE CL_TARGET_OPENCL_VERSION=120)
    target_link_libraries(OpenMM::OpenCL INTERFACE OpenCL::OpenCL)
endif()

set(hip_hints ${HIP_ROOT} ENV ROCM_PATH /opt/rocm)
find_path(HIP_INCLUDE_DIR hip/hip_runtime.h HINTS ${hip_hints} PATH_SUFFIXES include)
find_library(HIP_LIBRARY amdhip64 HINTS ${hip_hints} PATH_SUFFIXES lib)
import_openmm_platform(HIP HIP_INCLUDE_DIR HIP_LIBRARY)
if(TARGET OpenMM::HIP)
    target_include_directories(OpenMM::HIP INTERFACE ${HIP_INCLUDE_DIR})
    target_compile_definitions(OpenMM::HIP INTERFACE __HIP_PLATFORM_AMD__)
    target_link_libraries(OpenMM::HIP INTERFACE ${HIP_LIBRARY})
endif()
