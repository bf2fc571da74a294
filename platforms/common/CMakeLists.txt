# The GPU kernels and their host code. OpenMM's Common Compute classes come from the platform library that links this.
add_library(potmap_common STATIC
    src/Device.cpp src/DeviceKernel.cpp src/DeviceParticles.cpp src/DevicePoissonKernel.cpp src/DeviceProbeKernel.cpp
    src/DeviceProgram.cpp src/DeviceSources.cpp src/DeviceSum.cpp src/DirectSum.cpp src/MeshSum.cpp src/PlaneSum.cpp
    src/ProbeBatches.cpp src/ProbeSums.cpp)
target_include_directories(potmap_common PUBLIC include)
target_link_libraries(potmap_common PUBLIC OpenMMPotMap potmap_kernel_source PRIVATE potmap_host Threads::Threads)

# The kernels' text needs no device, so that tests can compile it anywhere.
add_library(potmap_kernel_source STATIC src/KernelSource.cpp src/PoissonSource.cpp src/ProbeSource.cpp)
target_include_directories(potmap_kernel_source PUBLIC include)
target_link_libraries(potmap_kernel_source PUBLIC OpenMMPotMap)
set(portable ${PROJECT_SOURCE_DIR}/core/include/potmap/core/portable)
embed_text(potmap_kernel_source KernelText.h PotMap::KernelText
    ${portable}/fit.h ${portable}/frame.h ${portable}/hash.h ${portable}/line.h ${portable}/mesh.h ${portable}/pair.h
    kernels/binning.cc kernels/clearing.cc kernels/convolution.cc kernels/dialect.cc kernels/direct.cc
    kernels/draining.cc kernels/fitting.cc kernels/listing.cc kernels/particles.cc kernels/planes.cc kernels/scatter.cc
    kernels/sources.cc)

embed_text(potmap_kernel_source ProbeText.h PotMap::KernelText
    ${portable}/erfc.h ${portable}/green.h ${portable}/pme.h ${portable}/probe.h
    kernels/probeDialect.cc kernels/probeMesh.cc kernels/probePairs.cc kernels/probes.cc)

embed_text(potmap_kernel_source PoissonText.h PotMap::KernelText
    ${portable}/lattice.h ${portable}/multigrid.h ${portable}/solution.h ${portable}/surface.h
    kernels/poisson.cc kernels/poissonDialect.cc)
