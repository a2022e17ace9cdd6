#include "analysis/names/code_owner.h"

#include "base/text.h"

#include <ctype.h>

static const char start_up_functions[] =
    "_start,__libc_start_*,start_thread,clone,clone3,__clone,__clone3,__GI___clone*,"
    "execute_native_thread_routine,std::thread::_*,std::__invoke*,std::_Function_handler*,"
    "std::rt::lang_start*,runtime.goexit*";

// What nvcc puts between a kernel's host function and cudaLaunchKernel.
static const char launch_stubs[] =
    "__device_stub__*,__wrapper__device_stub_*,__cudaLaunchKernel_helper*";

static const char interpreter_modules[] = "python,python2*,python3*,libpython*";

// These say more than their parts.
static const char telling_interpreter_functions[] =
    "Py_Initialize*,Py_Finalize*," PYTHON_LOCK_FUNCTIONS;

static const char device_runtime_modules[] =
    "libOpenCL*,libpocl*,libcuda.*,libcudart*,libcupti*,libnvidia-*,libamdhip*,libamdocl*,"
    "libhsa-*,libigdrcl*,libintelocl*,libze_*,libMesaOpenCL*,libRusticlOpenCL*";

static const char system_modules[] = "[*,libc.so*,libc-*,ld-*,libm.so*,libmvec*,libpthread*,libdl.*"
                                     ",libdl-*,librt.*,libstdc++*,libc++*,"
                                     "libgcc_s*,libgomp*,libomp.*,libomp-*,libiomp*,libffi*,linux-"
                                     "vdso*,vmlinux*,libjemalloc*,libtcmalloc*,liblanewise-timer*";

// Clusters keep these anywhere, and often with their debug information.
static const char well_known_libraries[] =
    "libmpi.*,libmpi_*,libmpich*,libopen-pal*,mca_*,libucp.*,libuct*,libucs.*,libfabric*,libnccl*,"
    "librccl*,libcublas*,libcudnn*,libcufft*,libcusparse*,libcusolver*,libopenblas*,libmkl_*,"
    "libblas.*,liblapack*,libfftw*,libhdf5*,libtbb*,libtorch.*,libtorch_*,libc10*,libboost_*";

static const char installed_folders[] =
    "/usr/lib*,/lib/*,/lib64/*,/usr/local/lib*,/usr/local/cuda*,/opt/*,/nix/store/*,/snap/*";

// Where package managers put other people's libraries and sources.
static const char package_folders[] = "/site-packages/,/dist-packages/,/lib-dynload/,/opt/spack/"
                                      ",cargo/registry/,cargo/git/,/pkg/mod/,"
                                      "/vendor/,/third_party/,/_deps/,/.conan,/vcpkg_installed/";

// For code that is linked statically or comes from headers, and for profiles that give no modules.
static const char system_sources[] = "/usr/include/,/usr/lib/gcc/,/include/c++/,/sysdeps/,"
                                     "/rustc/,/rust/deps/,/rustlib/,"
                                     "/cuda/include/,/cuda/bin/../,.cudafe1.stub.c,/nvtx3/";
static const char system_functions[] =
    "__*,_IO_*,_int_*,_dl_*,lll_*,runtime.*,syscall*,"
    "pthread_*,futex_*,sem_wait,sem_timedwait,epoll_*,poll,ppoll,select,pselect,nanosleep,"
    "clock_nanosleep,usleep,sleep,read,write,pread*,pwrite*,recv,recvfrom,recvmsg,accept,accept4,"
    "waitpid,malloc,calloc,realloc,free,memcpy,memmove,memset,operator new*,operator delete*,"
    "libcudart_static_*,cudart::*,cl::*,[unknown]";

static const char rust_library[] =
    "core::*,alloc::*,hashbrown::*,T as *,&T as *,&mut T as *,[T] as *,str as *,usize as core::*";

// The first parts of the paths of Go's standard packages, other than its runtime.
static const char go_library[] =
    "archive,bufio,bytes,cmp,compress,container,context,crypto,database,encoding,errors,flag,fmt,"
    "go,"
    "hash,html,image,index,internal,io,iter,log,maps,math,mime,net,os,path,reflect,regexp,slices,"
    "sort,strconv,strings,sync,syscall,testing,text,time,unicode,vendor";

// PyTorch's profiler gives the paths of installed files from their package's folder.
static const char framework_packages[] =
    "<frozen "
    "*,<eval_with_key>*,torch/*,triton/*,tensorflow/*,jax/*,numpy/*,pyopencl/*,cupy/*,tqdm/*,"
    "abc.py,_collections_abc.py,_weakrefset.py,asyncio/*,collections/*,concurrent/*,contextlib.py,"
    "copy.py,copyreg.py,ctypes/*,dataclasses.py,enum.py,functools.py,importlib/*,inspect.py,json/*,"
    "logging/*,multiprocessing/*,os.py,pathlib.py,pickle.py,queue.py,random.py,re.py,re/*,runpy.py,"
    "selectors.py,socket.py,subprocess.py,threading.py,types.py,typing.py,warnings.py,weakref.py";
static const char other_packages[] =
    "PIL/*,accelerate/*,aiter/*,apex/*,datasets/*,deepspeed/*,diffusers/*,einops/*,flash_attn/*,"
    "keras/*,lightning/*,megatron/*,pandas/*,peft/*,pytorch_lightning/*,ray/*,scipy/*,sglang/*,"
    "sklearn/*,timm/*,torchaudio/*,torchrec/*,torchvision/*,transformer_engine/*,transformers/*,"
    "vllm/*,xformers/*";

bool name_is_among(const char *name, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, ",");
        bool is_prefix = list[length - 1] == '*';
        if (!strncmp(name, list, length - is_prefix) && (is_prefix || !name[length]))
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

bool code_is_device_runtime(const struct trace *trace, struct frame frame)
{
    const char *module = trace_text(trace, frame.module);
    return name_is_among(text_base_name(module), device_runtime_modules) ||
           strstr(module, "/pocl/");
}

// A program such as hashcat is a small `main` and a library of the same name. One that is installed
// in /opt/NAME has its libraries there too.
static bool belongs_to_program(const char *module, const char *program, const char *command_line)
{
    const char *library = text_base_name(module);
    size_t length = strlen(program);
    if (length && text_starts_with(library, "lib") && text_starts_with(library + 3, program) &&
        library[3 + length] == '.')
        return true;
    if (!text_starts_with(module, "/opt/") || name_is_among(program, interpreter_modules))
        return false;
    const char *folder = module + strlen("/opt/");
    size_t folder_length = strcspn(folder, "/");
    return (length == folder_length && text_starts_with(folder, program)) ||
           !strncmp(command_line, module, strlen("/opt/") + folder_length + 1);
}

static bool belongs_to_a_process(const struct trace *trace, const char *module)
{
    enum { PROCESS_LIMIT = 256 };
    for (size_t i = 0; i < trace->processes.count && i < PROCESS_LIMIT; i++) {
        const struct process *process = &trace->processes.items[i];
        if (belongs_to_program(module, trace_text(trace, process->name),
                               trace_text(trace, process->command_line)))
            return true;
    }
    return false;
}

// A project may be called mamba, or have a folder `envs`, but it does not install into them.
static bool is_in_conda_prefix(const char *module)
{
    return text_contains_any(module, "conda,mamba,miniforge,/envs/") && strstr(module, "/lib/") &&
           !strstr(module, "/build/");
}

static bool is_installed_library(const struct trace *trace, const char *module)
{
    const char *name = text_base_name(module);
    if (!strstr(name, ".so"))
        return false;
    return name_is_among(name, well_known_libraries) ||
           text_contains_any(module, package_folders) ||
           ((name_is_among(module, installed_folders) || is_in_conda_prefix(module)) &&
            !belongs_to_a_process(trace, module));
}

// A C++ program may well have its own namespace `core`.
static bool is_standard_library(const char *function, const char *file)
{
    bool may_be_rust = !*file || text_ends_with(file, ".rs");
    function += *function == '<';
    return text_starts_with(function, "std::") ||
           (may_be_rust && name_is_among(function, rust_library));
}

// The CUDA runtime is usually linked into the program.
static bool is_cuda_call(const char *function)
{
    return text_starts_with(function, "cuda") && isupper((unsigned char)function[strlen("cuda")]);
}

static bool is_go(const char *function, const char *file)
{
    return text_ends_with(file, ".go") || text_ends_with(file, "<autogenerated>") ||
           (text_ends_with(file, ".s") &&
            (strchr(function, '.') || text_contains_any(file, "runtime/,internal/bytealg/")));
}

// A function is named after its package's path, as `net/http.Serve` is, wherever Go is installed.
static enum code_owner judge_go(const char *function, const char *file)
{
    AUTO_FREE char *root = memory_format("%.*s", (int)strcspn(function, "./"), function);
    if (!strcmp(root, "runtime") || !strchr(function, '.'))
        return CODE_SYSTEM;
    bool is_host_name = text_starts_with(function, "go.") && strchr(function, '/');
    bool is_dependency = text_contains_any(file, package_folders) || strstr(file, "@v");
    if (is_dependency || (name_is_among(root, go_library) && !is_host_name))
        return CODE_LIBRARY;
    return text_ends_with(file, "<autogenerated>") ? CODE_PLUMBING : CODE_USER;
}

static enum code_owner judge_native(const struct trace *trace, struct frame frame)
{
    const char *function = trace_text(trace, frame.function), *file = trace_text(trace, frame.file);
    const char *module = trace_text(trace, frame.module), *module_name = text_base_name(module);
    if (name_is_among(function, telling_interpreter_functions))
        return CODE_LIBRARY;
    if (name_is_among(function, start_up_functions) || name_is_among(function, launch_stubs) ||
        text_ends_with(function, "@plt") || name_is_among(module_name, interpreter_modules) ||
        name_is_among(module_name, "liblanewise*,lanewise-*,lanewise_*"))
        return CODE_PLUMBING;
    if (is_go(function, file))
        return judge_go(function, file);
    if (name_is_among(module_name, system_modules) || code_is_device_runtime(trace, frame) ||
        text_contains_any(file, system_sources) || is_standard_library(function, file) ||
        (!frame.file && (name_is_among(function, system_functions) || is_cuda_call(function))))
        return CODE_SYSTEM;
    if (is_installed_library(trace, module) || text_contains_any(file, package_folders))
        return CODE_LIBRARY;
    return frame.file ? CODE_USER : CODE_PROGRAM;
}

const char *path_within_packages(const char *file)
{
    const char *folder = strstr(file, "/site-packages/");
    folder = folder ? folder : strstr(file, "/dist-packages/");
    return folder ? folder + strlen("/site-packages/") : NULL;
}

// What an installer writes to start a package: it would otherwise get all of the package's time.
static bool is_console_script(const char *function, const char *file)
{
    return !strcmp(function, "<module>") && strstr(file, "bin/") && !text_ends_with(file, ".py");
}

static enum code_owner judge_python(const char *function, const char *file)
{
    const char *installed = path_within_packages(file);
    if (!*file)
        return CODE_LIBRARY; // A built-in function, or a module's marker.
    if (text_starts_with(file, "<frozen importlib"))
        return CODE_PLUMBING;
    if (is_console_script(function, file))
        return CODE_PACKAGE;
    // Data classes and named tuples get their methods from `exec`.
    bool is_generated = (!strcmp(file, "<string>") && name_is_among(function, "__*,<lambda>")) ||
                        strstr(file, "/torchinductor_") ||
                        name_is_among(file, "<pyopencl *,<pytools *,<__array_function__*");
    bool is_standard =
        !installed && text_contains_any(file, "/lib/python3,/lib64/python3,/lib/python2");
    if (is_generated || is_standard ||
        name_is_among(installed ? installed : file, framework_packages))
        return CODE_FRAMEWORK;
    return installed || name_is_among(file, other_packages) ? CODE_PACKAGE : CODE_USER;
}

static enum code_owner judge_span(const char *name, enum span_kind kind)
{
    if (!strcmp(name, "ProfilerStep"))
        return CODE_PLUMBING;
    if (kind == SPAN_CALL)
        return CODE_SYSTEM;
    // Early PyTorch wrote annotations as operators: "Optimizer.step#SGD.step".
    return kind == SPAN_OPERATOR && !strchr(name, '#') ? CODE_OPERATOR : CODE_LABEL;
}

enum code_owner code_owner_judge(const struct trace *trace, struct frame frame)
{
    if (frame.kind == FRAME_SPAN)
        return judge_span(trace_text(trace, frame.function), frame.span_kind);
    if (frame.kind == FRAME_PYTHON)
        return judge_python(trace_text(trace, frame.function), trace_text(trace, frame.file));
    return judge_native(trace, frame);
}
