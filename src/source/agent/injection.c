#include "source/agent/injection.h"

#include "base/file.h"
#include "base/text.h"
#include "source/agent/cuda_absence.h"

#include <unistd.h>

#define AGENT_LIBRARY "liblanewise-agent.so"

// Parts of the file names of OpenCL drivers, which the loader opens at the program's first call.
static const char OPENCL_DRIVERS[] = "libpocl,libnvidia-opencl,libamdocl,libigdrcl,libintelocl,"
                                     "libMesaOpenCL,libRusticlOpenCL,liboclgrind";

// The first layer is the nearest to the driver, so the user's own see what they saw before.
static void add_opencl_layer(struct session *session, const char *library)
{
    const char *others = getenv("OPENCL_LAYERS");
    AUTO_FREE char *layers =
        others && *others ? memory_format("%s:%s", library, others) : memory_copy_text(library);
    session_set_variable(session, "OPENCL_LAYERS", layers);
}

// There is room for one tool only, and the user's own comes first.
static bool inject(struct session *session, const char *variable, const char *library,
                   const char *subject)
{
    const char *other = getenv(variable);
    bool is_taken = other && *other && strcmp(text_base_name(other), AGENT_LIBRARY) != 0;
    if (is_taken)
        writer_remark(session->writer, "%s not recorded, as %s names another tool; unset it",
                      subject, variable);
    else
        session_set_variable(session, variable, library);
    return !is_taken;
}

struct error *injection_prepare(struct intake *intake, const struct listener *listener)
{
    AUTO_FREE char *library = file_find_companion(AGENT_LIBRARY);
    if (!library)
        return error_new(AGENT_LIBRARY " is neither beside lanewise nor in ../lib/lanewise");
    AUTO_FREE char *address = memory_format("%s %s %u %d", listener->name, listener->secret,
                                            geteuid(), intake->clock.uses_ticks);
    session_set_variable(intake->session, CHANNEL_VARIABLE, address);
    if (intake->session->request->nvtx != NVTX_OFF)
        inject(intake->session, "NVTX_INJECTION64_PATH", library, "NVTX ranges are");
    if (intake->session->request->gpu == GPU_OFF)
        return NULL;
    add_opencl_layer(intake->session, library);
    if (!inject(intake->session, "CUDA_INJECTION64_PATH", library, "CUDA work is"))
        intake->loaded_interfaces |= 1u << INTERFACE_CUDA; // That was the explanation.
    return NULL;
}

// The first module whose file name holds any of a list of parts, or NULL.
static const struct module *find_module(const struct intake *intake, const char *parts)
{
    const struct map *modules = &intake->session->capture->modules.by_identity;
    for (size_t i = 0; i < modules->count; i++) {
        const struct module *module = *(struct module **)map_value(modules, i);
        if (text_contains_any(text_base_name(module->path), parts))
            return module;
    }
    return NULL;
}

static bool lacks_layers(const struct module *loader)
{
    static const char variable[] = "OPENCL_LAYERS";
    return loader->is_readable &&
           !memmem(loader->binary.image, loader->binary.size, variable, strlen(variable));
}

// A loader alone proves nothing: many programs link it and never call it.
static void explain_opencl(const struct intake *intake)
{
    struct writer *writer = intake->session->writer;
    const struct module *loader = find_module(intake, "libOpenCL");
    if (loader && lacks_layers(loader))
        writer_remark(
            writer,
            "no OpenCL work could be recorded: the loader %s has no layers; put ocl-icd 2.3 "
            "or later first in LD_LIBRARY_PATH",
            loader->path);
    else if (find_module(intake, OPENCL_DRIVERS))
        writer_remark(writer, "OpenCL work was not recorded: %s",
                      loader ? "the program did not load lanewise's layer; let OPENCL_LAYERS "
                               "and " CHANNEL_VARIABLE " reach it, and let it read " AGENT_LIBRARY
                             : "the program uses a driver directly; link it with ocl-icd's "
                               "libOpenCL");
}

void injection_explain_absence(const struct intake *intake)
{
    if (intake->session->request->gpu == GPU_OFF)
        return;
    if (intake->session->request->command) {
        if (!(intake->loaded_interfaces & 1u << INTERFACE_OPENCL))
            explain_opencl(intake);
        if (!(intake->loaded_interfaces & 1u << INTERFACE_CUDA))
            cuda_absence_explain(intake->session);
    } else if (find_module(intake, "libOpenCL,libcuda.so")) {
        writer_remark(intake->session->writer,
                      "device work cannot be seen in a program that is already running; launch it "
                      "with: lanewise record -- COMMAND");
    }
}
