# liblanewise. The linker takes from the core only what src/library leads to, which is reading.
file(GLOB LIBRARY_SOURCES CONFIGURE_DEPENDS src/library/*.c)
set(EXPORT_MAP ${PROJECT_SOURCE_DIR}/src/library/exports.map)

add_library(lanewise_library SHARED ${LIBRARY_SOURCES})
set_target_properties(lanewise_library PROPERTIES
                      OUTPUT_NAME lanewise EXPORT_NAME lanewise
                      VERSION ${PROJECT_VERSION} SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY library LINK_DEPENDS ${EXPORT_MAP})
target_link_libraries(lanewise_library PRIVATE lanewise_core)
target_link_options(lanewise_library PRIVATE
                    LINKER:--version-script=${EXPORT_MAP} LINKER:--as-needed LINKER:--gc-sections)
if(NOT LANEWISE_SANITIZE AND NOT LANEWISE_FUZZ) # Clang leaves their support to the program.
    target_link_options(lanewise_library PRIVATE LINKER:-z,defs)
endif()
