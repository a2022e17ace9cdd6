# The one library that is loaded into recorded programs, with an entry point for each interface.
# It needs only libc, and is never sanitized: its hosts are not.
find_path(OPENCL_HEADERS CL/cl_layer.h REQUIRED)

file(GLOB_RECURSE AGENT_SOURCES CONFIGURE_DEPENDS agent/*.c src/python/*.c src/cupti/*.c)
list(FILTER AGENT_SOURCES EXCLUDE REGEX /agent/timer/[^/]*$)
add_library(lanewise-agent MODULE ${AGENT_SOURCES})
target_include_directories(lanewise-agent PRIVATE agent src)
target_include_directories(lanewise-agent SYSTEM PRIVATE ${OPENCL_HEADERS})
target_compile_options(lanewise-agent PRIVATE -fno-plt)
# Callbacks and destructors of threads lead into it, so it is never unloaded.
target_link_options(lanewise-agent PRIVATE LINKER:-z,nodelete LINKER:-z,defs LINKER:-z,now
                    LINKER:--as-needed)
# It has its own copy of the unwinder: see agent/core/unwind_tables.h.
target_link_options(lanewise-agent PRIVATE -static-libgcc)
target_link_libraries(lanewise-agent PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(lanewise lanewise-agent)

# The timer library is preloaded, and replaces some of libc's functions, so it stands apart. Its
# handler may run where a program has taken libc's thread pointer for itself, and some of its calls
# must become jumps.
file(GLOB TIMER_SOURCES CONFIGURE_DEPENDS agent/timer/*.c src/preload/*.c)
add_library(lanewise-timer MODULE ${TIMER_SOURCES})
target_include_directories(lanewise-timer PRIVATE agent src)
target_compile_options(lanewise-timer PRIVATE -O2 -fno-plt -fno-stack-protector -U_FORTIFY_SOURCE)
set_source_files_properties(agent/timer/own_libc.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_options(lanewise-timer PRIVATE LINKER:-z,initfirst LINKER:-z,nodelete LINKER:-z,defs
                    LINKER:-z,now)
target_link_libraries(lanewise-timer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(lanewise lanewise-timer)
