// search.h: finds NVIDIA's libcupti at run time. Needs only libc, as the agent uses it too.
#pragma once

// Names the file to use, unless the program has loaded one already.
#define CUPTI_VARIABLE "LANEWISE_CUPTI"

// Returns a handle for `dlsym`, or NULL. It calls nothing in the library. In order, it takes:
// a copy that is loaded; the user's choice; one installed with any library that is loaded; one in
// an environment or a toolkit; and the loader's own choice. It prefers the version of the loaded
// CUDA runtime, and passes over one that is too new for the loaded driver.
void *cupti_search(void);

// The file behind a handle from `dlopen`. The text lasts as long as the handle.
const char *cupti_search_path_of(void *library);
