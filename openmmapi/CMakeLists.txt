add_library(OpenMMPotMap SHARED
    $<TARGET_OBJECTS:potmap_core>
    src/BlockKeeper.cpp
    src/Charges.cpp
    src/Checkpoint.cpp
    src/CheckpointVersion1.cpp
    src/Collector.cpp
    src/ContextState.cpp
    src/CutoffPotentialMap.cpp
    src/Errors.cpp
    src/FieldProbes.cpp
    src/Handover.cpp
    src/MapCollector.cpp
    src/MapPlanner.cpp
    src/MapRecord.cpp
    src/Memory.cpp
    src/PotentialMap.cpp
    src/ProbeCollector.cpp
    src/ProbeHistory.cpp
    src/ProbeReadings.cpp
    src/SampleKernel.cpp
    src/SampleLog.cpp
    src/SamplingForce.cpp
    src/SamplingImpl.cpp
    src/SolvedSources.cpp
    src/SystemSurvey.cpp
)
target_include_directories(OpenMMPotMap PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:$<TARGET_PROPERTY:potmap_core,INTERFACE_INCLUDE_DIRECTORIES>>)
target_link_libraries(OpenMMPotMap PUBLIC OpenMM::OpenMM PRIVATE ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(OpenMMPotMap PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install_binary(OpenMMPotMap lib)
install(DIRECTORY include/ DESTINATION include)
