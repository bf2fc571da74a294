# Lets a wheel built by GCC 12 to 14 load with the C++ library of GCC 11, which is all that OpenMM's wheels ask for.
# The few newer functions that it calls are linked into each binary.
#
# No standard tool does this. auditwheel only refuses such a wheel. A static or a bundled libstdc++ would be a second
# one in a process that passes strings and exceptions to and from OpenMM. Red Hat's compilers link just these functions
# from libstdc++_nonshared.a, which conda-forge's lack.

if(SKBUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    add_library(potmap_older_runtimes STATIC ${CMAKE_CURRENT_LIST_DIR}/OlderRuntimes.cpp)
    # A static library serves only what precedes it, so it must also end the link line, with libgcc's own helpers.
    string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " ${PROJECT_BINARY_DIR}/libpotmap_older_runtimes.a -lgcc -lpthread")
    link_libraries(potmap_older_runtimes)
endif()
