add_library(potmap_core OBJECT
    src/Geometry.cpp
    src/Record.cpp
    src/SamplePlan.cpp
    src/Text.cpp
    src/average/Average.cpp
    src/average/BlockMeans.cpp
    src/average/BlockStatistics.cpp
    src/fit/Assembly.cpp
    src/fit/FitPlan.cpp
    src/fit/FitPlanner.cpp
    src/fit/GridLayout.cpp
    src/mesh/ErrorModel.cpp
    src/mesh/ExactSum.cpp
    src/mesh/LinePlan.cpp
    src/mesh/MeshCheck.cpp
    src/mesh/MeshCost.cpp
    src/mesh/MeshPlan.cpp
    src/mesh/MeshTables.cpp
    src/mesh/Transforms.cpp
    src/multipoles/Multipole.cpp
    src/multipoles/MultipoleField.cpp
    src/multipoles/MultipolePlan.cpp
    src/probes/ProbeLayout.cpp
    src/probes/ProbePlan.cpp
    src/probes/ProbeSettings.cpp
    src/sampling/RunLog.cpp
    src/sampling/StepGate.cpp
    src/settings/Channels.cpp
    src/settings/SamplingSettings.cpp
    src/settings/SettingTable.cpp
    src/settings/Settings.cpp
)
target_include_directories(potmap_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> PRIVATE src)
install(DIRECTORY include/ DESTINATION include)
