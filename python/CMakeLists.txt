find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(SWIG 4.4 REQUIRED COMPONENTS python)

# add_swig_module(<name> <interface file> <libraries>...)
# Builds openmmpotmap/<name>.py and its extension. The interface file declares `%module(package="openmmpotmap") <name>`
# and can include the headers of the libraries.
function(add_swig_module name interface)
    set(target ${name}_swig)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
    set(includes "$<FILTER:$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>,INCLUDE,.>")
    add_custom_command(
        OUTPUT ${stem}.cxx ${stem}.py
        COMMAND ${SWIG_EXECUTABLE} -python -c++ -interface ${target} "-I$<JOIN:${includes},;-I>"
                -MMD -MF ${stem}.d -o ${stem}.cxx ${CMAKE_CURRENT_SOURCE_DIR}/${interface}
        DEPENDS ${interface}
        DEPFILE ${stem}.d
        COMMAND_EXPAND_LISTS VERBATIM)
    # Python's stable ABI lets one wheel serve every version from 3.11 on.
    Python_add_library(${target} MODULE ${stem}.cxx)
    target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030B0000)
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE ${ARGN})
    target_compile_options(${target} PRIVATE -Wno-unused-parameter -Wno-missing-field-initializers)
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden SUFFIX .abi3.so)
    install_binary(${target} .)
    install(FILES ${stem}.py DESTINATION .)
endfunction()

add_swig_module(_core core.i OpenMMPotMap)

# The loader reads this before it opens any library that was linked against OpenMM.
set(platforms)
foreach(name Reference CPU OpenCL CUDA HIP)
    if(TARGET OpenMMPotMap${name})
        string(APPEND platforms "\"${name}\", ")
    endif()
endforeach()
file(CONFIGURE OUTPUT _build.py CONTENT [[
"""What this copy of the package was built with."""

VERSION = "@PROJECT_VERSION@"
OPENMM_VERSION = "@OPENMM_VERSION@"
PLATFORMS = [@platforms@]
]] @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_build.py DESTINATION .)

add_swig_module(_io io.i potmap_io)
