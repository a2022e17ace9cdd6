#include "doctor/doctor.h"

#include <unistd.h>

void check_cuda(struct diagnosis *diagnosis)
{
    if (access("/proc/driver/nvidia", F_OK) && access("/dev/dxg", F_OK))
        diagnose(diagnosis, HEALTH_ABSENT, NULL, "no NVIDIA driver is loaded");
    else
        diagnose(diagnosis, HEALTH_OK, NULL, "an NVIDIA driver is loaded");
}
