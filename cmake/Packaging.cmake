# What an installation holds beside the targets: the CMake package, and in a wheel the libraries that PyPI lacks.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(OpenMMPotMapConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/OpenMMPotMapConfig.cmake ${PROJECT_BINARY_DIR}/OpenMMPotMapConfigVersion.cmake
    DESTINATION lib/cmake/OpenMMPotMap)

# bundle_library(<library> <folder>)
# Copies a shared library under its soname, in a form that loads on any system that OpenMM's own wheels support.
function(bundle_library library folder)
    file(REAL_PATH ${library} library)
    cmake_path(GET library FILENAME name)
    if(NOT name MATCHES "^.*\\.so\\.[0-9]+")
        return()  # A static library is already linked in.
    endif()
    set(copy ${folder}/${CMAKE_MATCH_0})
    file(COPY_FILE ${library} ${copy})

    # conda-forge's Highway needs a newer libgcc than Debian 12 or RHEL 9 has, and a process loads one library per name.
    # So it gets a copy under a private name.
    file(STRINGS ${library} needs_new_libgcc REGEX "^GCC_13\\.0\\.0$")
    cmake_path(REPLACE_FILENAME library libgcc_s.so.1 OUTPUT_VARIABLE libgcc)
    if(needs_new_libgcc AND EXISTS ${libgcc})
        find_program(PATCHELF patchelf REQUIRED)
        set(private libgcc_potmap.so.1)
        execute_process(COMMAND ${PATCHELF} --set-soname ${private} --output ${folder}/${private} ${libgcc}
            COMMAND_ERROR_IS_FATAL ANY)
        execute_process(COMMAND ${PATCHELF} --replace-needed libgcc_s.so.1 ${private} ${copy} COMMAND_ERROR_IS_FATAL ANY)
    endif()
endfunction()

if(POTMAP_BUNDLE_LIBRARIES)
    set(bundled ${PROJECT_BINARY_DIR}/bundled)
    file(REMOVE_RECURSE ${bundled})
    file(MAKE_DIRECTORY ${bundled})
    get_target_property(highway hwy::hwy LOCATION)
    foreach(library ${highway} ${FFTW_double_LIBRARY} ${FFTW_float_LIBRARY})
        bundle_library(${library} ${bundled})
    endforeach()
    install(DIRECTORY ${bundled}/ DESTINATION lib)
endif()
