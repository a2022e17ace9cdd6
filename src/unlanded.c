// Weak definitions, so that the program links while its parts are being written.
#include "analysis/selection.h"
#include "analysis/view.h"
#include "cli/reading.h"
#include "cli/command.h"
#include "export/exporter.h"
#include "import/import.h"
#include "import/probe_spans.h"
#include "model/context.h"
#include "model/finish.h"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
#define MISSING { return error_new("%s has not landed", __func__); }
#define EMPTY { abort(); }
WEAK const struct importer recording_importer, nsight_importer WEAK, gdbpmp_importer WEAK, chrome_importer WEAK, pprof_importer WEAK, step_stats_importer WEAK, perf_script_importer WEAK, folded_importer WEAK;
WEAK const struct view summary_view, stacks_view, tree_view, functions_view, devices_view, kernels_view, launches_view, idle_view, critical_path_view, locks_view, ranks_view, spans_view, probes_view, events_view, steps_view, instructions_view, lines_view, faults_view, trials_view, quality_view;
WEAK const struct exporter chrome_exporter, perfetto_exporter, pprof_exporter, folded_exporter, speedscope_exporter, sqlite_exporter, html_exporter;
WEAK const struct command record_command, report_command, export_command, open_command, diff_command, dump_command, top_command, pmp_command, probes_command, step_command, inject_command, doctor_command;
WEAK const struct option_spec reading_options[1];
WEAK const char *const reading_format_names[] = {"text", "json", "csv", NULL};
WEAK struct error *input_open(const char *path, struct input **out) MISSING
WEAK struct error *input_open_memory(const void *bytes, size_t size, struct input **out) MISSING
WEAK void input_close(struct input *input) EMPTY
WEAK const uint8_t *input_peek(struct input *input, size_t wanted, size_t *size) EMPTY
WEAK void input_skip(struct input *input, size_t size) EMPTY
WEAK size_t input_read(struct input *input, void *bytes, size_t size) EMPTY
WEAK struct error *input_read_all(struct input *input, struct buffer *out, size_t limit) MISSING
WEAK uint64_t input_offset(const struct input *input) EMPTY
WEAK double input_progress(const struct input *input) EMPTY
WEAK const char *input_plain_path(const struct input *input) EMPTY
WEAK const char *input_damage(const struct input *input) EMPTY
WEAK void trace_finish(struct trace *trace) {}
WEAK struct context_sweep *context_sweep_new(const struct trace *trace, uint32_t thread) EMPTY
WEAK void context_sweep_free(struct context_sweep *sweep) EMPTY
WEAK stack_id context_sweep_at(struct context_sweep *sweep, int64_t time_ns, int64_t *until_ns) EMPTY
WEAK struct error *probe_spans_pair(struct trace *trace, const struct import_options *options) { return NULL; }
WEAK struct error *import_paths(const char *const *paths, size_t count, const struct import_options *options, struct trace *trace) { return import_file(paths[0], options, trace); }
WEAK struct error *selection_apply(const struct selection *selection, struct trace *trace) { return NULL; }
WEAK void render_table(FILE *stream, const struct table *table, const struct render_options *options) EMPTY
WEAK void render_json(struct buffer *out, const struct table *table) EMPTY
WEAK void render_warning(struct buffer *out, const struct trace *trace, const struct warning *warning) EMPTY
WEAK struct error *reading_load(const struct reading *reading, char *const *paths, size_t count, bool keep_details, struct trace *trace) MISSING
WEAK void reading_print_warnings(const struct trace *trace) {}
WEAK void reading_print_table(const struct table *table, enum render_format format) EMPTY
WEAK struct error *reading_summarize_recording(const char *path) { return NULL; }
#include "import/recording/replay.h"
#include "recorder/recorder.h"
WEAK const struct source sample_source, agent_source, probe_source;
WEAK const struct replay_part device_replay, probe_replay, step_replay;
WEAK struct error *recorder_run(const struct record_request *request, const char *output, const struct recorder_hooks *hooks, struct recorder_result *result) MISSING
WEAK string_id replay_string(const struct replay *replay, int64_t string) EMPTY
WEAK stack_id replay_stack(const struct replay *replay, int64_t stack) EMPTY
WEAK stack_id replay_location(const struct replay *replay, int64_t location) EMPTY
WEAK uint32_t replay_process(const struct replay *replay, int64_t process) EMPTY
WEAK uint32_t replay_thread(const struct replay *replay, int64_t thread) EMPTY
