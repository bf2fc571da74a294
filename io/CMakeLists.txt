add_library(potmap_io STATIC
    src/AtomParser.cpp
    src/Fields.cpp
    src/FormatValues.cpp
    src/LineReader.cpp
    src/OpenFile.cpp
    src/PqrReader.cpp
    src/Xtc.cpp
)
target_include_directories(potmap_io PUBLIC include)
target_link_libraries(potmap_io PRIVATE ZLIB::ZLIB)
