#include "capture/namer.h"

#include "base/text.h"
#include "binary/symbols.h"

#include <pthread.h>
#include <signal.h>

struct request {
    struct module *module;
    uint64_t address;
    int64_t location;
};

struct answer {
    int64_t location;
    struct source_frame frame; // Owns its strings.
};

typedef VECTOR(struct request) request_list;
typedef VECTOR(struct answer) answer_list;

struct namer {
    pthread_t thread;
    bool has_thread;

    pthread_mutex_t lock; // Guards the rest.
    pthread_cond_t changed;
    request_list requests;
    answer_list answers;
    uint64_t requested, answered;
    int64_t unnamed; // Requests whose file was overwritten first.
    bool is_stopping;
};

static struct symbols *find_symbols(struct module *module)
{
    if (!module->symbols) {
        AUTO_FREE char *root = memory_format("/proc/%d/root", module->first_pid);
        module->symbols = symbols_open(module->binary.descriptor, module->path, root);
    }
    return module->symbols;
}

static void answer_request(struct namer *namer, const struct request *request)
{
    AUTO_VECTOR source_frame_list frames = {0};
    bool is_too_late = module_is_overwritten(request->module);
    if (!is_too_late)
        symbols_describe(find_symbols(request->module), request->address, &frames);
    pthread_mutex_lock(&namer->lock);
    namer->unnamed += is_too_late;
    VECTOR_EACH (frame, &frames) {
        frame->function = frame->function ? memory_copy_text(frame->function) : NULL;
        frame->file = frame->file ? memory_copy_text(frame->file) : NULL;
        VECTOR_PUSH(&namer->answers, (struct answer){request->location, *frame});
    }
    pthread_mutex_unlock(&namer->lock);
}

// These go last: libc's debug file alone takes a while, and the user's own files may not last.
static bool is_system_library(const struct module *module)
{
    return text_starts_with(module->path, "/usr/lib") || text_starts_with(module->path, "/lib");
}

// Returns false once it is time to stop.
static bool answer_next_requests(struct namer *namer)
{
    pthread_mutex_lock(&namer->lock);
    while (!namer->requests.count && !namer->is_stopping)
        pthread_cond_wait(&namer->changed, &namer->lock);
    AUTO_VECTOR request_list requests = namer->requests;
    namer->requests = (request_list){0};
    bool is_stopping = namer->is_stopping;
    pthread_mutex_unlock(&namer->lock);
    if (is_stopping)
        return false;
    for (int is_last = 0; is_last <= 1; is_last++)
        VECTOR_EACH (request, &requests)
            if (is_system_library(request->module) == is_last)
                answer_request(namer, request);
    pthread_mutex_lock(&namer->lock);
    namer->answered += requests.count;
    pthread_cond_broadcast(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
    return true;
}

static void *serve(void *namer)
{
    while (answer_next_requests(namer))
        continue;
    return NULL;
}

struct namer *namer_new(void)
{
    struct namer *namer = memory_new(1, sizeof *namer);
    pthread_mutex_init(&namer->lock, NULL);
    pthread_cond_init(&namer->changed, NULL);
    return namer;
}

static void free_answers(answer_list *answers)
{
    VECTOR_EACH (answer, answers) {
        free((char *)answer->frame.function);
        free((char *)answer->frame.file);
    }
    VECTOR_FREE(answers);
}

void namer_free(struct namer *namer)
{
    if (!namer)
        return;
    pthread_mutex_lock(&namer->lock);
    namer->is_stopping = true;
    pthread_cond_broadcast(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
    if (namer->has_thread)
        pthread_join(namer->thread, NULL);
    VECTOR_FREE(&namer->requests);
    free_answers(&namer->answers);
    free(namer);
}

void namer_request(struct namer *namer, struct module *module, uint64_t address, int64_t location)
{
    pthread_mutex_lock(&namer->lock);
    VECTOR_PUSH(&namer->requests, (struct request){module, address, location});
    module->last_request = ++namer->requested;
    pthread_mutex_unlock(&namer->lock);
}

uint64_t namer_count_answers(struct namer *namer)
{
    pthread_mutex_lock(&namer->lock);
    uint64_t answered = namer->answered;
    pthread_mutex_unlock(&namer->lock);
    return answered;
}

// The thread starts late, so that the recorder has only one when it forks. Its only signal is
// that of a mapped file that was cut short.
static void start_thread(struct namer *namer)
{
    sigset_t all, previous;
    sigfillset(&all);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    namer->has_thread = !pthread_create(&namer->thread, NULL, serve, namer);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void namer_collect(struct namer *namer, struct writer *writer, bool waits)
{
    if (!namer->has_thread && namer->requests.count)
        start_thread(namer);
    if (!namer->has_thread && namer->requests.count)
        answer_next_requests(namer);
    pthread_mutex_lock(&namer->lock);
    if (namer->requests.count)
        pthread_cond_broadcast(&namer->changed);
    while (waits && namer->answered < namer->requested)
        pthread_cond_wait(&namer->changed, &namer->lock);
    answer_list answers = namer->answers;
    namer->answers = (answer_list){0};
    if (namer->unnamed)
        writer_remark(
            writer,
            "some functions have no names: their file was overwritten before they could be read");
    namer->unnamed = 0;
    pthread_mutex_unlock(&namer->lock);
    VECTOR_EACH (answer, &answers) {
        const struct source_frame *frame = &answer->frame;
        if (frame->function || frame->file)
            RECORD_WRITE(writer, RECORD_SYMBOL,
                         (struct record_symbol){
                             answer->location, writer_text(writer, frame->function),
                             writer_text(writer, frame->file), frame->line, frame->is_inlined});
    }
    free_answers(&answers);
}
