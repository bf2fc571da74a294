add_library(potmap_core OBJECT
    src/Average.cpp
    src/BlockMeans.cpp
    src/BlockStatistics.cpp
    src/ErrorModel.cpp
    src/FitPlan.cpp
    src/Geometry.cpp
    src/GridLayout.cpp
    src/MeshPlan.cpp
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
