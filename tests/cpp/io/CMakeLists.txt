add_executable(TestPqrReader TestPqrReader.cpp)
target_link_libraries(TestPqrReader PRIVATE potmap_io GTest::gtest_main)
add_test(NAME PqrReader COMMAND TestPqrReader)

add_executable(TestXtc TestXtc.cpp)
target_link_libraries(TestXtc PRIVATE potmap_io GTest::gtest_main)
add_test(NAME Xtc COMMAND TestXtc)
