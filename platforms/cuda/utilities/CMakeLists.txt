add_library(potmap_cuda_utilities STATIC
    src/CudaCheck.cpp
    src/CudaDevices.cpp
    src/CudaGraph.cpp
    src/CudaReduction.cpp
    src/CudaTimer.cpp
)
target_include_directories(potmap_cuda_utilities PUBLIC include)
target_link_libraries(potmap_cuda_utilities PUBLIC OpenMM::CUDA)
embed_text(potmap_cuda_utilities CudaUtilitySources.h PotMap::CudaUtilitySources kernels/reduction.cu)
