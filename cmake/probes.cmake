# Static probes load their BPF programs through libbpf.
pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=0.7)
target_link_libraries(lanewise_core PUBLIC PkgConfig::LIBBPF)
