# find_package(OpenMMPotMap) defines
#   OpenMMPotMap::OpenMMPotMap  the library, with OpenMM's headers and library
#   OpenMMPotMap_PLUGIN_DIR     the folder of the platform libraries, for Platform::loadPluginsFromDirectory()
#   OpenMM_PLUGIN_DIR           OpenMM's own, which must be loaded first if it is another folder
# Set OPENMM_DIR to OpenMM's prefix if it is neither this installation's nor beside the Python package.

get_filename_component(_potmap_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
find_library(OpenMM_LIBRARY OpenMM PATH_SUFFIXES lib
    HINTS "${OPENMM_DIR}" "${_potmap_prefix}" "${_potmap_prefix}/../OpenMM.libs" "${_potmap_prefix}/../../../..")
if(NOT OpenMM_LIBRARY)
    set(OpenMMPotMap_FOUND FALSE)
    set(OpenMMPotMap_NOT_FOUND_MESSAGE "OpenMM was not found; set OPENMM_DIR to its prefix.")
    return()
endif()

get_filename_component(_openmm_prefix "${OpenMM_LIBRARY}/../.." ABSOLUTE)
set(OpenMM_PLUGIN_DIR "${_openmm_prefix}/lib/plugins")
set(OpenMMPotMap_PLUGIN_DIR "${_potmap_prefix}/lib/plugins")

if(NOT TARGET OpenMMPotMap::OpenMMPotMap)
    add_library(OpenMMPotMap::OpenMMPotMap SHARED IMPORTED)
    set_target_properties(OpenMMPotMap::OpenMMPotMap PROPERTIES
        IMPORTED_LOCATION "${_potmap_prefix}/lib/libOpenMMPotMap.so"
        INTERFACE_COMPILE_FEATURES cxx_std_17
        INTERFACE_INCLUDE_DIRECTORIES "${_potmap_prefix}/include;${_openmm_prefix}/include"
        INTERFACE_LINK_LIBRARIES "${OpenMM_LIBRARY}"
        # OpenMM may have been built with a newer C++ library than the compiler's own.
        INTERFACE_LINK_OPTIONS "LINKER:--allow-shlib-undefined")
endif()
