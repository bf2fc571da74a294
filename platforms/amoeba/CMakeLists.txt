# Apart from the main library, which must load where OpenMM has no AMOEBA plugin.
add_platform_library(OpenMMPotMapAmoeba AmoebaSources.cpp)
target_link_libraries(OpenMMPotMapAmoeba PRIVATE OpenMM::Amoeba)
