# The programs for tests/gpu/run. They are built only on request: the target gpu_tests.
find_program(NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT NVCC)
    return()
endif()

file(GLOB GPU_SOURCES CONFIGURE_DEPENDS tests/gpu/*.cu)
file(GLOB GPU_HEADERS CONFIGURE_DEPENDS tests/gpu/*.cuh)
foreach(source ${GPU_SOURCES})
    get_filename_component(name ${source} NAME_WE)
    set(program ${PROJECT_BINARY_DIR}/gpu/${name})
    add_custom_command(OUTPUT ${program} DEPENDS ${source} ${GPU_HEADERS} VERBATIM
                       COMMAND ${CMAKE_COMMAND} -E env NVCC=${NVCC}
                               ${PROJECT_SOURCE_DIR}/tests/gpu/compile ${source} ${program})
    list(APPEND GPU_PROGRAMS ${program})
endforeach()
add_custom_target(gpu_tests DEPENDS ${GPU_PROGRAMS})
add_dependencies(gpu_tests lanewise)
