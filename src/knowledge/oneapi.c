// Intel's oneAPI.
#include "knowledge/rule.h"

const struct rule oneapi_rules[] = {
    {OF_SPAN, .name = ANY("*EnqueueKernelLaunch*"), .means.launches_kernels = true},
    {OF_NATIVE, .module_name = ANY("libigdrcl*", "libintelocl*", "libze_*"),
     .means = {.owner = CODE_SYSTEM, .is_device_runtime = true}},
    {OF_NATIVE, .module_name = ANY("libmkl_*", "libtbb*"), .means.owner = CODE_LIBRARY},
    {0},
};
