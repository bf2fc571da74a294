# Finds OpenMM and the optional GPU toolkits.
#
# Targets: OpenMM::OpenMM, and OpenMM::CUDA and OpenMM::OpenCL where OpenMM has the platform and its toolkit is present.

if(NOT OPENMM_DIR)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    execute_process(
        COMMAND ${Python_EXECUTABLE} -c "import openmm.version as v; print(v.openmm_library_path)"
        OUTPUT_VARIABLE library_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    cmake_path(GET library_dir PARENT_PATH prefix)
    set(OPENMM_DIR ${prefix} CACHE PATH "The prefix that OpenMM is installed in")
endif()

add_library(OpenMM::OpenMM SHARED IMPORTED)
set_target_properties(OpenMM::OpenMM PROPERTIES
    IMPORTED_LOCATION ${OPENMM_DIR}/lib/libOpenMM.so INTERFACE_INCLUDE_DIRECTORIES ${OPENMM_DIR}/include)

# OpenMM's headers do not state its version, so ask the library.
if(NOT OPENMM_VERSION)
    try_run(exit_code compiled ${PROJECT_BINARY_DIR}/openmm-version ${CMAKE_CURRENT_LIST_DIR}/PrintOpenMMVersion.cpp
        LINK_LIBRARIES OpenMM::OpenMM COMPILE_OUTPUT_VARIABLE log RUN_OUTPUT_VARIABLE OPENMM_VERSION)
    if(NOT compiled OR NOT exit_code EQUAL 0)
        message(FATAL_ERROR "No usable OpenMM in ${OPENMM_DIR}; set OPENMM_DIR to its prefix.\n${log}${OPENMM_VERSION}")
    endif()
endif()

function(import_openmm_platform name)
    string(TOLOWER ${name} folder)
    add_library(OpenMM::${name} SHARED IMPORTED)
    set_target_properties(OpenMM::${name} PROPERTIES
        IMPORTED_LOCATION ${OPENMM_DIR}/lib/plugins/libOpenMM${name}.so
        INTERFACE_INCLUDE_DIRECTORIES ${OPENMM_DIR}/include/openmm/${folder})
    target_link_libraries(OpenMM::${name} INTERFACE OpenMM::OpenMM ${ARGN})
endfunction()

# Kernels are compiled at run time, so headers and the driver's stub are enough: nvcc is not needed.
set(cuda_hints ${OPENMM_DIR}/targets/${CMAKE_SYSTEM_PROCESSOR}-linux ${CUDAToolkit_ROOT} ENV CUDA_HOME /usr/local/cuda)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${cuda_hints} PATH_SUFFIXES include)
find_library(CUDA_DRIVER_LIBRARY cuda HINTS ${cuda_hints} PATH_SUFFIXES lib/stubs lib64/stubs)
find_library(CUDA_NVRTC_LIBRARY nvrtc HINTS ${cuda_hints} PATH_SUFFIXES lib lib64)
if(CUDA_INCLUDE_DIR AND CUDA_DRIVER_LIBRARY AND EXISTS ${OPENMM_DIR}/lib/plugins/libOpenMMCUDA.so)
    import_openmm_platform(CUDA ${CUDA_DRIVER_LIBRARY})
    target_include_directories(OpenMM::CUDA INTERFACE ${CUDA_INCLUDE_DIR})
endif()

find_package(OpenCL QUIET)
if(OpenCL_FOUND AND EXISTS ${OPENMM_DIR}/lib/plugins/libOpenMMOpenCL.so)
    import_openmm_platform(OpenCL OpenCL::OpenCL)
    target_compile_definitions(OpenMM::OpenCL INTERFACE CL_TARGET_OPENCL_VERSION=120)
endif()
