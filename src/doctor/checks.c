#include "doctor/doctor.h"

#include "base/memory.h"
#include "target/launch.h"

#include <bpf/libbpf.h>

void diagnose(struct diagnosis *diagnosis, enum health health, const char *cure, const char *format,
              ...)
{
    diagnosis->health = health;
    diagnosis->cure = cure;
    va_list values;
    va_start(values, format);
    buffer_vformat(&diagnosis->detail, format, values);
    va_end(values);
}

static void check_probes(struct diagnosis *diagnosis)
{
    if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_KPROBE, NULL) > 0)
        diagnose(diagnosis, HEALTH_OK, NULL, "hits are recorded through BPF");
    else
        diagnose(diagnosis, HEALTH_LIMITED, "sudo lanewise record --probe ...",
                 "BPF is not allowed, so hits go through ptrace, which is slower");
}

static void check_kernel_stepping(struct diagnosis *diagnosis)
{
    if (launch_is_on_path("cuda-gdb"))
        diagnose(diagnosis, HEALTH_OK, NULL, "cuda-gdb is installed");
    else
        diagnose(diagnosis, HEALTH_ABSENT, "conda install -c conda-forge cuda-gdb",
                 "cuda-gdb is not on PATH; only 'step --kernel' and 'inject --kernel' need it");
}

const struct health_check health_checks[] = {
    {"perf events", check_perf_events},
    {"ptrace fallback", check_fallback_sampler},
    {"attaching", check_attaching},
    {"agent", check_agent},
    {"OpenCL", check_opencl},
    {"CUDA", check_cuda},
    {"static probes", check_probes},
    {"kernel stepping", check_kernel_stepping},
    {0},
};
