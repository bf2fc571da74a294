cmake_minimum_required(VERSION 3.18)
project(PotentialMapExample LANGUAGES CXX)

find_package(OpenMMPotMap REQUIRED)

add_executable(potential-map main.cpp)
target_link_libraries(potential-map PRIVATE OpenMMPotMap::OpenMMPotMap)
target_compile_definitions(potential-map PRIVATE
    OPENMM_PLUGIN_DIR="${OpenMM_PLUGIN_DIR}" POTMAP_PLUGIN_DIR="${OpenMMPotMap_PLUGIN_DIR}")
