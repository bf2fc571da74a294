# add_platform_library(<name> <sources>...)
# A library that OpenMM loads as a plugin. The build tree keeps them together, as the installation does.
function(add_platform_library name)
    add_library(${name} MODULE ${ARGN})
    target_link_libraries(${name} PRIVATE OpenMMPotMap)
    set_target_properties(${name} PROPERTIES
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/plugins
        INSTALL_RPATH "$ORIGIN;$ORIGIN/..")
    install(TARGETS ${name} LIBRARY DESTINATION lib/plugins)
endfunction()

# embed_text(<target> <header> <namespace> <files>...)
# Generates a header with one string constant per file, named after the file's stem.
function(embed_text target header namespace)
    set(text "#pragma once\nnamespace ${namespace} {\n")
    foreach(file IN LISTS ARGN)
        cmake_path(ABSOLUTE_PATH file)
        cmake_path(GET file STEM stem)
        file(READ ${file} content)
        string(REPLACE "#pragma once\n" "" content "${content}")
        string(APPEND text "inline constexpr const char* ${stem} = R\"embedded(${content})embedded\";\n")
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    endforeach()
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
    file(WRITE ${folder}/${header}.new "${text}}\n")
    file(COPY_FILE ${folder}/${header}.new ${folder}/${header} ONLY_IF_DIFFERENT)
    target_include_directories(${target} SYSTEM PRIVATE ${folder})
endfunction()
