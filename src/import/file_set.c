#include "import/file_set.h"

#include "base/parallel.h"
#include "base/text.h"
#include "import/import.h"

#include <dirent.h>
#include <pthread.h>
#include <sys/stat.h>

// Beyond this many, skipped files are counted rather than named.
enum { NAMED_SKIP_LIMIT = 10 };

extern const struct importer folded_importer;

struct visit {
    struct file_set *files;
    const struct import_options *options;
    const struct file_visitor *visitor;
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    size_t turn; // The member that is taken next.
    struct error *error;
    bool is_out_of_memory;
};

static void skip(struct file_set *files, struct member *member, const char *reason)
{
    member->skip_reason = memory_copy_text(reason);
    files->trace_count--;
}

static const char *find_skip_reason(const char *path)
{
    struct stat status;
    if (stat(path, &status))
        return NULL; // Reading it will say why.
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file";
    if (text_ends_with(path, ".old") || text_ends_with(path, ".tmp"))
        return "it is an older or unfinished copy";
    return NULL;
}

// Returns the file's format. A file that is empty or cannot be opened is left for reading to
// report.
static const struct importer *screen(struct file_set *files, struct member *member)
{
    const char *reason = find_skip_reason(member->path);
    const struct importer *importer = NULL;
    struct input *input = NULL;
    if (!reason)
        error_free(input_open(member->path, &input));
    if (input) {
        size_t size;
        input_peek(input, 1, &size);
        importer = size ? import_recognize(input) : NULL;
        reason = size && !importer ? "it is not a trace" : NULL;
        input_close(input);
    }
    if (reason)
        skip(files, member, reason);
    return importer;
}

// Why a file that passes for a trace is skipped if its folder has another; else NULL.
static const char *find_doubt(const struct member *member, const struct importer *importer)
{
    if (importer == &folded_importer) // A job's log, whose lines end in numbers, can pass for it.
        return "it is not a trace";
    bool is_copy = !strcmp(text_base_name(member->path), "perfetto_trace.json.gz");
    return is_copy ? "it is JAX's copy of the trace beside it" : NULL;
}

static void screen_folder(struct file_set *files, size_t first)
{
    AUTO_FREE const char **doubts = memory_new(files->members.count - first, sizeof *doubts);
    bool has_trace = false;
    for (size_t i = first; i < files->members.count; i++) {
        const struct importer *importer = screen(files, &files->members.items[i]);
        doubts[i - first] = importer ? find_doubt(&files->members.items[i], importer) : NULL;
        has_trace |= importer && !doubts[i - first];
    }
    for (size_t i = first; has_trace && i < files->members.count; i++)
        if (doubts[i - first])
            skip(files, &files->members.items[i], doubts[i - first]);
}

// The one folder among the members from `first` on; NULL if there are none or several.
static const char *find_only_folder(const struct file_set *files, size_t first)
{
    const char *found = NULL;
    for (size_t i = first; i < files->members.count; i++) {
        struct stat status;
        if (lstat(files->members.items[i].path, &status) || !S_ISDIR(status.st_mode))
            continue;
        if (found)
            return NULL;
        found = files->members.items[i].path;
    }
    return found;
}

static void drop_members(struct file_set *files, size_t first)
{
    for (; files->members.count > first; files->members.count--) {
        free(VECTOR_LAST(&files->members)->path);
        free(VECTOR_LAST(&files->members)->skip_reason);
    }
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct error *add_folder(struct file_set *files, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return error_system("%s", folder);
    audience_narrow(&files->folder_audience, audience_of_path(folder));
    size_t first = files->members.count, known_count = files->trace_count;
    for (int i = 0; i < count; i++) {
        const char *separator = text_ends_with(folder, "/") ? "" : "/";
        VECTOR_PUSH(
            &files->members,
            (struct member){memory_format("%s%s%s", folder, separator, entries[i]->d_name), true});
        files->trace_count++;
        free(entries[i]);
    }
    free(entries);
    screen_folder(files, first);
    if (files->trace_count > known_count)
        return NULL;
    // JAX and TensorFlow put a trace several folders below the one that they are given.
    const char *only = find_only_folder(files, first);
    if (!only)
        return error_new("%s: the folder holds no recording or trace (name the folder that has the "
                         "files directly in it)",
                         folder);
    AUTO_FREE char *inner = memory_copy_text(only);
    drop_members(files, first);
    return add_folder(files, inner);
}

struct error *file_set_init(struct file_set *files, const char *const *paths, size_t count)
{
    *files = (struct file_set){
        .name = count ? paths[0] : "", .can_be_reread = true, .folder_audience = AUDIENCE_EVERYONE};
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        bool exists = strcmp(paths[i], "-") != 0 && !stat(paths[i], &status);
        if (exists && S_ISDIR(status.st_mode)) {
            TRY(add_folder(files, paths[i]));
            continue;
        }
        VECTOR_PUSH(&files->members, (struct member){memory_copy_text(paths[i])});
        files->trace_count++;
        files->can_be_reread &= exists && S_ISREG(status.st_mode);
    }
    return NULL;
}

void file_set_deinit(struct file_set *files)
{
    drop_members(files, 0);
    VECTOR_FREE(&files->members);
}

static struct error *take(struct visit *visit, size_t index, struct trace *trace)
{
    const struct import_options *options = visit->options;
    TRY(error_wrap(visit->visitor->take(visit->visitor->context, index, trace), "%s",
                   visit->files->members.items[index].path));
    if (options->show_progress)
        options->show_progress(options->progress_context,
                               (double)(index + 1) / (double)visit->files->members.count);
    return NULL;
}

// One rank that was killed before it wrote anything should not cost the user the others.
static struct error *excuse(struct visit *visit, struct member *member, struct error *error)
{
    bool is_damaged = error->system_code != IMPORT_NOT_A_TRACE;
    if (error->is_usage || !member->is_from_folder || (is_damaged && visit->options->is_strict) ||
        visit->files->trace_count == 1)
        return error;
    bool names_file = text_starts_with(error->message, member->path);
    const char *reason = error->message + (names_file ? strlen(member->path) + 2 : 0);
    skip(visit->files, member, is_damaged ? reason : "it is not a trace");
    member->is_damaged = is_damaged;
    error_free(error);
    return NULL;
}

static bool has_failed(struct visit *visit)
{
    pthread_mutex_lock(&visit->lock);
    bool failed = visit->error || visit->is_out_of_memory;
    pthread_mutex_unlock(&visit->lock);
    return failed;
}

// A member's turn to be taken. It must pass even if memory runs out, or the later ones wait for
// ever.
struct turn {
    struct visit *visit;
    size_t index;
    bool has_come, is_done;
};

static void await_turn(struct turn *turn)
{
    pthread_mutex_lock(&turn->visit->lock);
    while (turn->visit->turn != turn->index)
        pthread_cond_wait(&turn->visit->turn_changed, &turn->visit->lock);
    turn->has_come = true;
}

static void turn_deinit(struct turn *turn)
{
    if (!turn->has_come)
        await_turn(turn);
    turn->visit->is_out_of_memory |= !turn->is_done;
    turn->visit->turn++;
    pthread_cond_broadcast(&turn->visit->turn_changed);
    pthread_mutex_unlock(&turn->visit->lock);
}

static void visit_member(void *context, size_t index)
{
    struct visit *visit = context;
    struct member *member = &visit->files->members.items[index];
    struct import_options options = *visit->options;
    options.show_progress = NULL;
    SCOPED(trace) trace = {0};
    SCOPED(turn) turn = {.visit = visit, .index = index};
    bool is_wanted = !member->skip_reason && !has_failed(visit);
    struct error *read_error = is_wanted ? import_file(member->path, &options, &trace) : NULL;
    struct error *error = NULL;
    if (is_wanted && !read_error && visit->visitor->reduce)
        error = visit->visitor->reduce(visit->visitor->context, index, &trace);

    await_turn(&turn);
    if (read_error)
        error = excuse(visit, member, read_error);
    else if (is_wanted && !error && !visit->error && !visit->is_out_of_memory)
        error = take(visit, index, &trace);
    if (visit->error)
        error_free(error);
    else
        visit->error = error;
    turn.is_done = true;
}

struct error *file_set_visit(struct file_set *files, const struct import_options *options,
                             const struct file_visitor *visitor)
{
    struct visit visit = {files, options, visitor, PTHREAD_MUTEX_INITIALIZER,
                          PTHREAD_COND_INITIALIZER};
    parallel_run(files->members.count, visitor->files_at_once, visit_member, &visit);
    return visit.error;
}

void file_set_note_skipped(const struct file_set *files, struct trace *trace)
{
    size_t skipped = 0;
    VECTOR_EACH (member, &files->members) {
        if (!member->skip_reason)
            continue;
        if (member->is_damaged)
            trace_set_boolean_fact(trace, "complete", false);
        if (!member->is_damaged && ++skipped > NAMED_SKIP_LIMIT) {
            trace_remark(trace, "more files that are not traces were skipped", 1);
            continue;
        }
        VECTOR_PUSH(&trace->warnings,
                    (struct warning){
                        .message = trace_intern_format(trace, "skipped: %s", member->skip_reason),
                        .file = trace_intern(trace, member->path),
                        .first_offset = -1,
                        .is_damage = member->is_damaged,
                    });
    }
}

struct merging {
    struct merger merger;
    int32_t only_rank;
};

static void merging_deinit(struct merging *merging)
{
    merger_deinit(&merging->merger);
}

static struct error *merge_member(void *context, size_t member, struct trace *trace)
{
    (void)member;
    struct merging *merging = context;
    int32_t rank = trace_only_rank(trace);
    if (merging->only_rank != NO_RANK && rank != NO_RANK && rank != merging->only_rank)
        trace_drop_rows(trace);
    return trace_merge(&merging->merger, trace);
}

static struct error *merge_members(struct file_set *files, const struct import_options *options,
                                   int32_t only_rank, struct trace *trace)
{
    trace_init(trace);
    trace->path = trace_intern(trace, files->name);
    SCOPED(merging) merging = {{trace}, only_rank};
    struct file_visitor visitor = {only_rank == NO_RANK ? SIZE_MAX : FEW_FILES_AT_ONCE, NULL,
                                   merge_member, &merging};
    struct error *error = file_set_visit(files, options, &visitor);
    merger_finish(&merging.merger);
    return error;
}

static struct audience find_audience(const struct file_set *files)
{
    struct audience audience = files->folder_audience;
    VECTOR_EACH (member, &files->members)
        if (!member->skip_reason)
            audience_narrow(&audience, audience_of_path(member->path));
    return audience;
}

struct error *file_set_import(struct file_set *files, const struct import_options *options,
                              int32_t only_rank, struct trace *trace)
{
    const struct member *only = files->members.items;
    if (files->trace_count == 1) {
        while (only->skip_reason)
            only++;
        TRY(import_file(only->path, options, trace));
    } else {
        TRY(merge_members(files, options, only_rank, trace));
    }
    file_set_note_skipped(files, trace);
    trace->audience = find_audience(files);
    return NULL;
}
