#include "source/agent/cuda_absence.h"

#include "base/text.h"
#include "recording/channel.h"

// The runtime is usually linked statically, but a program's kernels have a section of their own.
static bool is_built_for_cuda(const struct module *module)
{
    GElf_Shdr header;
    return text_starts_with(text_base_name(module->path), "libcudart") ||
           (module->is_readable && binary_find_section(&module->binary, ".nv_fatbin", &header));
}

void cuda_absence_explain(struct session *session)
{
    const struct map *modules = &session->capture->modules.by_identity;
    const struct module *driver = NULL;
    bool has_cuda = false;
    for (size_t i = 0; i < modules->count; i++) {
        const struct module *module = *(struct module **)map_value(modules, i);
        has_cuda = has_cuda || is_built_for_cuda(module);
        if (text_starts_with(text_base_name(module->path), "libcuda.so"))
            driver = module;
    }
    if (driver && strstr(driver->path, "/stubs/"))
        writer_remark(session->writer,
                      "CUDA work was not recorded: %s is a stub and no driver; take its folder out "
                      "of LD_LIBRARY_PATH",
                      driver->path);
    else if (driver)
        writer_remark(session->writer,
                      "CUDA work was not recorded: no process started CUDA with lanewise's agent; "
                      "if one used a GPU, let CUDA_INJECTION64_PATH and " CHANNEL_VARIABLE
                      " reach it");
    else if (has_cuda)
        writer_remark(session->writer, "CUDA work was not recorded: the program loaded no NVIDIA "
                                       "driver (libcuda.so.1); see: lanewise doctor");
}
