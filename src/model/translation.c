#include "model/translation.h"

#include "model/builder.h"

void translation_deinit(struct translation *ids)
{
    VECTOR_FREE(&ids->strings);
    VECTOR_FREE(&ids->stacks);
}

string_id translate_string(struct translation *ids, string_id id)
{
    VECTOR_EXTEND(&ids->strings, (size_t)id + 1);
    if (id && !ids->strings.items[id])
        ids->strings.items[id] = string_pool_intern(ids->into->strings, trace_text(ids->from, id),
                                                    string_pool_length(ids->from->strings, id));
    return ids->strings.items[id];
}

frame_id translate_frame(struct translation *ids, frame_id id)
{
    struct frame frame = stacks_frame(ids->from->stacks, id);
    frame.function = translate_string(ids, frame.function);
    frame.module = translate_string(ids, frame.module);
    frame.file = translate_string(ids, frame.file);
    if (ids->adjust_frame)
        ids->adjust_frame(ids->context, &frame);
    return stacks_intern_frame(ids->into->stacks, frame);
}

stack_id translate_stack(struct translation *ids, stack_id id)
{
    AUTO_VECTOR VECTOR(stack_id) pending = {0};
    VECTOR_EXTEND(&ids->stacks, (size_t)id + 1);
    for (; id && !ids->stacks.items[id]; id = stacks_node(ids->from->stacks, id).parent)
        VECTOR_PUSH(&pending, id);
    stack_id stack = ids->stacks.items[id];
    while (pending.count) {
        id = pending.items[--pending.count];
        frame_id frame = translate_frame(ids, stacks_node(ids->from->stacks, id).frame);
        stack = ids->stacks.items[id] = stacks_push(ids->into->stacks, stack, frame);
    }
    return stack;
}

static void translate_value(struct translation *ids, struct argument *argument)
{
    if (argument->type == VALUE_TEXT || argument->type == VALUE_JSON)
        argument->text = translate_string(ids, argument->text);
}

struct argument translate_argument(struct translation *ids, struct argument argument)
{
    argument.name = translate_string(ids, argument.name);
    translate_value(ids, &argument);
    return argument;
}

arguments_id translate_arguments(struct translation *ids, arguments_id id)
{
    struct argument_list list = trace_arguments(ids->from, id);
    if (!list.count)
        return 0;
    AUTO_FREE struct argument *items = memory_new(list.count, sizeof *items);
    for (size_t i = 0; i < list.count; i++)
        items[i] = translate_argument(ids, list.items[i]);
    return trace_add_arguments(ids->into, items, list.count);
}

static shape_id translate_shape(struct translation *ids, shape_id id)
{
    return id ? trace_add_shape(ids->into, trace_shape(ids->from, id)) : 0;
}

void translate_rows(struct translation *ids, const struct table_schema *table, void *rows,
                    size_t count)
{
    static uint32_t (*const translators[FIELD_VALUE + 1])(struct translation *, uint32_t) = {
        [FIELD_TEXT] = translate_string,         [FIELD_FRAME] = translate_frame,
        [FIELD_STACK] = translate_stack,         [FIELD_SHAPE] = translate_shape,
        [FIELD_ARGUMENTS] = translate_arguments,
    };
    FIELD_EACH (field, table->fields) {
        uint32_t (*translate)(struct translation *, uint32_t) = translators[field->kind];
        if (field->derive || (!translate && field->kind != FIELD_VALUE))
            continue;
        for (size_t row = 0; row < count; row++) {
            void *member = (char *)rows + row * table->row_size + field->offset;
            if (translate)
                *(uint32_t *)member = translate(ids, *(uint32_t *)member);
            else
                translate_value(ids, member);
        }
    }
}
