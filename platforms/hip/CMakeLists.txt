add_platform_library(OpenMMPotMapHIP HipKernel.cpp)
target_link_libraries(OpenMMPotMapHIP PRIVATE potmap_common OpenMM::HIP)
