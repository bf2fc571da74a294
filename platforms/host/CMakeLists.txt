# What the Reference and CPU kernels share. The GPU kernels use its LineSolver.
add_library(potmap_host STATIC
    src/HostKernel.cpp src/HostMesh.cpp src/HostPoissonKernel.cpp src/HostProbeKernel.cpp src/HostSum.cpp
    src/LineSolver.cpp src/MultipoleProbes.cpp src/MultipoleSum.cpp src/PlaneSum.cpp src/RealFft.cpp)
target_include_directories(potmap_host PUBLIC include)
target_link_libraries(potmap_host PUBLIC OpenMMPotMap PRIVATE FFTW::double)
