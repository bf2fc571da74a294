# What an installation holds beside the targets: the CMake package, and in a wheel the libraries that PyPI lacks.

include(CMakePackageConfigHelpers)
write_basic_package_version_file(OpenMMPotMapConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/OpenMMPotMapConfig.cmake ${PROJECT_BINARY_DIR}/OpenMMPotMapConfigVersion.cmake
    DESTINATION lib/cmake/OpenMMPotMap)

if(POTMAP_BUNDLE_LIBRARIES)
    find_package(Python REQUIRED COMPONENTS Interpreter)
    get_target_property(highway hwy::hwy LOCATION)
    execute_process(
        COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.py ${PROJECT_BINARY_DIR}/bundled
                ${highway} ${FFTW_double_LIBRARY} ${FFTW_float_LIBRARY}
        COMMAND_ERROR_IS_FATAL ANY)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/bundled/ DESTINATION lib)
endif()
