add_platform_library(OpenMMPotMapCPU
    CpuKernel.cpp CpuMesh.cpp Loops.cpp PairFunction.cpp PairSum.cpp PlaneFft.cpp RemainderSum.cpp SourceBins.cpp Workers.cpp)
target_include_directories(OpenMMPotMapCPU PRIVATE .)
target_link_libraries(OpenMMPotMapCPU PRIVATE potmap_host hwy::hwy FFTW::float Threads::Threads)
target_sources(OpenMMPotMapCPU PRIVATE ProbeLoops.cpp)
