add_executable(potmap-ep-tests TestComputation.cpp TestProgram.cpp)
target_link_libraries(potmap-ep-tests PRIVATE potmap_ep GTest::gmock_main)
target_compile_options(potmap-ep-tests PRIVATE -O1)
add_test(NAME EP COMMAND potmap-ep-tests --gtest_brief=1)

if(TARGET potmap_ep_cuda_program AND CUDA_NVRTC_LIBRARY)
    # The test calls nothing in the driver, and must start without one.
    target_sources(potmap-ep-tests PRIVATE TestCudaProgram.cpp)
    target_link_libraries(potmap-ep-tests PRIVATE potmap_ep_cuda_program ${CUDA_NVRTC_LIBRARY})
    target_link_options(potmap-ep-tests PRIVATE LINKER:--as-needed)
endif()
