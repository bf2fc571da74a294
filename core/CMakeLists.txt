add_library(potmap_core OBJECT
    src/Assembly.cpp
    src/Average.cpp
    src/BlockMeans.cpp
    src/BlockStatistics.cpp
    src/Channels.cpp
    src/ErrorModel.cpp
    src/ExactSum.cpp
    src/FitPlan.cpp
    src/FitPlanner.cpp
    src/Geometry.cpp
    src/GridLayout.cpp
    src/LinePlan.cpp
    src/MeshCheck.cpp
    src/MeshCost.cpp
    src/MeshPlan.cpp
    src/MeshTables.cpp
    src/Multipole.cpp
    src/MultipoleField.cpp
    src/MultipolePlan.cpp
    src/ProbeLayout.cpp
    src/ProbePlan.cpp
    src/ProbeSettings.cpp
    src/Record.cpp
    src/SamplePlan.cpp
    src/SamplingSettings.cpp
    src/SettingTable.cpp
    src/Settings.cpp
    src/StepGate.cpp
    src/Text.cpp
    src/Transforms.cpp
)
target_include_directories(potmap_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
install(DIRECTORY include/ DESTINATION include)
