set(cuda_module potmap-ep-cuda)

add_library(potmap_ep STATIC
    CpuBackend.cpp
    CpuKernel.cpp
    CudaLoader.cpp
    Options.cpp
    ProblemClass.cpp
    Program.cpp
    ProgressBar.cpp
    ReferenceBackend.cpp
    Report.cpp
)
target_include_directories(potmap_ep PUBLIC .)
target_compile_definitions(potmap_ep PRIVATE
    POTMAP_EP_VERSION="${PROJECT_VERSION}" POTMAP_EP_CUDA_MODULE="lib${cuda_module}.so")
target_link_libraries(potmap_ep PUBLIC hwy::hwy PRIVATE nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

# The program finds its module at ../lib, in the build tree as in an installation.
add_executable(potmap-ep main.cpp)
target_link_libraries(potmap-ep PRIVATE potmap_ep)
set_target_properties(potmap-ep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
install_binary(potmap-ep bin)

if(TARGET potmap_cuda_utilities)
    add_library(potmap_ep_cuda_program STATIC cuda/CudaProgram.cpp)
    target_include_directories(potmap_ep_cuda_program PUBLIC .)
    target_link_libraries(potmap_ep_cuda_program PUBLIC potmap_cuda_utilities)
    embed_text(potmap_ep_cuda_program EpKernelSources.h PotMap::EP::KernelSources cuda/gaussianPairs.cu)

    # Only this module needs the driver. It is no OpenMM plugin, so it stays out of lib/plugins.
    add_library(${cuda_module} MODULE cuda/CudaBackend.cpp)
    target_link_libraries(${cuda_module} PRIVATE potmap_ep_cuda_program)
    set_target_properties(${cuda_module} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
    install_binary(${cuda_module} lib)
endif()
