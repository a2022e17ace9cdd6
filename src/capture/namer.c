#include "capture/namer.h"

#include "binary/symbols.h"

#include <pthread.h>
#include <signal.h>

struct request {
    const struct module *module;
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
    VECTOR(struct symbols *) symbols; // By module; only the thread uses them.

    pthread_mutex_t lock; // Guards the rest.
    pthread_cond_t changed;
    request_list requests;
    answer_list answers;
    size_t unanswered;
    bool is_stopping;
};

static struct symbols *find_symbols(struct namer *namer, const struct module *module)
{
    VECTOR_EXTEND(&namer->symbols, module->number + 1);
    struct symbols **symbols = &namer->symbols.items[module->number];
    if (!*symbols) {
        AUTO_FREE char *root = memory_format("/proc/%d/root", module->first_pid);
        *symbols = symbols_open(module->binary.descriptor, module->path, root);
    }
    return *symbols;
}

static void answer_request(struct namer *namer, const struct request *request)
{
    AUTO_VECTOR source_frame_list frames = {0};
    symbols_describe(find_symbols(namer, request->module), request->address, &frames);
    pthread_mutex_lock(&namer->lock);
    VECTOR_EACH (frame, &frames) {
        frame->function = frame->function ? memory_copy_text(frame->function) : NULL;
        frame->file = frame->file ? memory_copy_text(frame->file) : NULL;
        VECTOR_PUSH(&namer->answers, (struct answer){request->location, *frame});
    }
    if (!--namer->unanswered)
        pthread_cond_broadcast(&namer->changed);
    pthread_mutex_unlock(&namer->lock);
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
    VECTOR_EACH (request, &requests)
        answer_request(namer, request);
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
    VECTOR_EACH (symbols, &namer->symbols)
        symbols_close(*symbols);
    VECTOR_FREE(&namer->symbols);
    VECTOR_FREE(&namer->requests);
    free_answers(&namer->answers);
    free(namer);
}

void namer_request(struct namer *namer, const struct module *module, uint64_t address,
                   int64_t location)
{
    pthread_mutex_lock(&namer->lock);
    VECTOR_PUSH(&namer->requests, (struct request){module, address, location});
    namer->unanswered++;
    pthread_mutex_unlock(&namer->lock);
}

// The thread starts late, so that the recorder has only one when it forks. It takes no signals.
static void start_thread(struct namer *namer)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    namer->has_thread = !pthread_create(&namer->thread, NULL, serve, namer);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

void namer_collect(struct namer *namer, struct writer *writer, bool waits)
{
    if (!namer->has_thread && namer->unanswered)
        start_thread(namer);
    if (!namer->has_thread && namer->unanswered)
        answer_next_requests(namer);
    pthread_mutex_lock(&namer->lock);
    if (namer->requests.count)
        pthread_cond_broadcast(&namer->changed);
    while (waits && namer->unanswered)
        pthread_cond_wait(&namer->changed, &namer->lock);
    answer_list answers = namer->answers;
    namer->answers = (answer_list){0};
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
