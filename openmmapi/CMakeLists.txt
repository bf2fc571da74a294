add_library(OpenMMPotMap SHARED
    $<TARGET_OBJECTS:potmap_core>
    src/Charges.cpp
    src/Checkpoint.cpp
    src/ContextState.cpp
    src/CutoffPotentialMap.cpp
    src/CutoffPotentialMapImpl.cpp
    src/Memory.cpp
    src/SampleKernel.cpp
    src/Sampler.cpp
    src/SystemSurvey.cpp
)
target_include_directories(OpenMMPotMap PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:$<TARGET_PROPERTY:potmap_core,INTERFACE_INCLUDE_DIRECTORIES>>)
target_link_libraries(OpenMMPotMap PUBLIC OpenMM::OpenMM PRIVATE ZLIB::ZLIB Threads::Threads)
set_target_properties(OpenMMPotMap PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install_binary(OpenMMPotMap lib)
install(DIRECTORY include/ DESTINATION include)
