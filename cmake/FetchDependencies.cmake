# Takes the headers and libraries that the build needs from conda-forge, at the versions in environment.yml.
#
# pip builds in an isolated environment that holds only PyPI's packages, and PyPI has no Highway, FFTW or CUDA driver
# stub. This way such a build needs only a compiler, and gives a wheel with all platforms on any machine.

find_package(Python REQUIRED COMPONENTS Interpreter)
set(fetched ${PROJECT_BINARY_DIR}/dependencies)
if(NOT OPENMM_DIR)
    message(STATUS "Fetching headers and libraries from conda-forge")
    file(STRINGS ${PROJECT_SOURCE_DIR}/environment.yml packages REGEX "^  - .*=")
    list(TRANSFORM packages REPLACE "^  - " "")
    if(NOT POTMAP_OPENMM)
        # pip runs the interpreter of the environment that it installs into, and hides its packages by PYTHONPATH.
        execute_process(
            COMMAND ${Python_EXECUTABLE} -E -c "import openmm; print(openmm.Platform.getOpenMMVersion())"
            OUTPUT_VARIABLE installed ERROR_QUIET)
        string(REGEX MATCH "^${supported_openmm}" POTMAP_OPENMM "${installed}")
    endif()
    if(POTMAP_OPENMM)
        list(FILTER packages EXCLUDE REGEX "^openmm=")
        list(APPEND packages openmm=${POTMAP_OPENMM})
    endif()
    execute_process(
        COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/rattler_install.py ${fetched} ${packages} --only
                openmm libhwy fftw zlib libzlib nlohmann_json libstdcxx libgcc ocl-icd opencl-headers cuda-*-dev*
                libcufft-dev
        RESULT_VARIABLE failed ERROR_VARIABLE log)
    if(failed)
        set(fetch_failure "Fetching from conda-forge failed (${failed}): ${log}")
        message(WARNING "${fetch_failure}\nLooking for the libraries on this machine.")
    else()
        set(OPENMM_DIR ${fetched} CACHE PATH "The prefix that OpenMM is installed in")
    endif()
endif()
if(OPENMM_DIR STREQUAL fetched)
    list(PREPEND CMAKE_PREFIX_PATH ${fetched})
endif()
