// AMD's ROCm and HIP. Calls that are named as CUDA's are match the rules of cuda.c.
#include "knowledge/rule.h"

const struct rule rocm_rules[] = {
    {OF_SPAN, .name = ANY("hipFree"), .means.synchronizes_implicitly = true},
    {OF_NATIVE, .module_name = ANY("libamdhip*", "libamdocl*", "libhsa-*"),
     .means = {.owner = CODE_SYSTEM, .is_device_runtime = true}},
    {0},
};
