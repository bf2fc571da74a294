# The proxy is part of the main library and registers itself, so that whoever links the Force can serialize it.
add_library(potmap_serialization OBJECT src/CutoffPotentialMapProxy.cpp src/FieldProbesProxy.cpp src/SamplingXml.cpp)
target_include_directories(potmap_serialization PRIVATE $<TARGET_PROPERTY:OpenMMPotMap,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(potmap_serialization PRIVATE OpenMM::OpenMM)
target_sources(OpenMMPotMap PRIVATE $<TARGET_OBJECTS:potmap_serialization>)
