add_library(potmap_core OBJECT
    src/BlockStatistics.cpp
)
target_include_directories(potmap_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
install(DIRECTORY include/ DESTINATION include)
