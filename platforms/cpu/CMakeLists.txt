add_platform_library(OpenMMPotMapCPU
    BoxMoments.cpp CpuKernel.cpp CpuMesh.cpp CpuPoissonKernel.cpp CpuProbeKernel.cpp ImagePolynomial.cpp Loops.cpp
    PairFunction.cpp PairSum.cpp PlaneFft.cpp PoissonLoops.cpp ProbeLoops.cpp RemainderSum.cpp SourceBins.cpp
    SourceLister.cpp Spreader.cpp Workers.cpp)
target_include_directories(OpenMMPotMapCPU PRIVATE .)
target_link_libraries(OpenMMPotMapCPU PRIVATE potmap_host hwy::hwy FFTW::float Threads::Threads)
