add_library(potmap_io STATIC
    src/FormatValues.cpp
)
target_include_directories(potmap_io PUBLIC include)
