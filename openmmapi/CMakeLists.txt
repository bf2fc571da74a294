add_library(OpenMMPotMap SHARED
    $<TARGET_OBJECTS:potmap_core>
    src/Errors.cpp
    src/Memory.cpp
    src/map/BlockKeeper.cpp
    src/map/CutoffPotentialMap.cpp
    src/map/GroupPlanes.cpp
    src/map/MapCollector.cpp
    src/map/MapPlanner.cpp
    src/map/MapRecord.cpp
    src/map/PoissonChannels.cpp
    src/map/PotentialMap.cpp
    src/map/SampleKernel.cpp
    src/probes/FieldProbes.cpp
    src/probes/ProbeCollector.cpp
    src/probes/ProbeHistory.cpp
    src/probes/ProbeReadings.cpp
    src/probes/SampleLog.cpp
    src/sampling/Checkpoint.cpp
    src/sampling/CheckpointVersion1.cpp
    src/sampling/Collector.cpp
    src/sampling/ContextWatcher.cpp
    src/sampling/Handover.cpp
    src/sampling/SamplingForce.cpp
    src/sampling/SamplingImpl.cpp
    src/system/AppliedField.cpp
    src/system/Charges.cpp
    src/system/ContextState.cpp
    src/system/CustomCoulomb.cpp
    src/system/Formula.cpp
    src/system/IntegratorSurvey.cpp
    src/system/SolvedSources.cpp
    src/system/SystemSurvey.cpp
)
# That check would need the type information in OpenMM's Drude library, which is not linked.
set_source_files_properties(src/system/IntegratorSurvey.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
target_include_directories(OpenMMPotMap PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:$<TARGET_PROPERTY:potmap_core,INTERFACE_INCLUDE_DIRECTORIES>> PRIVATE src)
target_link_libraries(OpenMMPotMap PUBLIC OpenMM::OpenMM PRIVATE ZLIB::ZLIB Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(OpenMMPotMap PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
install_binary(OpenMMPotMap lib)
install(DIRECTORY include/ DESTINATION include)
