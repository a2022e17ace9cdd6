// The grammar of TensorFlow's node names and timeline labels.
#include "import/step_stats/records.h"

struct tf_call tf_parse_call(const char *label)
{
    const char *op = strstr(label, " = ");
    const char *open = op ? strchr(op, '(') : NULL;
    if (!open)
        return (struct tf_call){{"", 0}, ""};
    op += strlen(" = ");
    return (struct tf_call){{op, (size_t)(open - op)}, open + 1};
}

bool tf_next_input(const char **inputs, struct tf_text *input)
{
    *inputs += strspn(*inputs, ", ");
    *input = (struct tf_text){*inputs, strcspn(*inputs, ",)")};
    *inputs += input->length;
    return input->length;
}

static struct tf_text text_until(const char *text, const char *marker)
{
    const char *end = strstr(text, marker);
    return (struct tf_text){text, end ? (size_t)(end - text) : strlen(text)};
}

// "node:Op", where anything after a further colon is detail.
static void split_annotation(struct tf_text annotation, struct tf_work *work)
{
    const char *end = annotation.at + annotation.length;
    const char *colon = memchr(annotation.at, ':', annotation.length);
    work->node = (struct tf_text){annotation.at, (size_t)((colon ? colon : end) - annotation.at)};
    if (!colon)
        return;
    const char *op = colon + 1;
    colon = memchr(op, ':', (size_t)(end - op));
    work->op = (struct tf_text){op, (size_t)((colon ? colon : end) - op)};
}

struct tf_work tf_parse_work(const char *name, const char *label)
{
    struct tf_work work = {{"", 0}, {"", 0}, {"", 0}, {"", 0}};
    const char *kernel = strstr(name, "@@"), *annotation = strstr(label, "@@");
    if (kernel) { // DeepRec: "node:Op@@kernel", and for a launch then "##stream".
        const char *target = strstr(kernel, "##");
        split_annotation(text_until(name, "@@"), &work);
        work.kernel = text_until(kernel + 2, "##");
        if (target)
            work.target = (struct tf_text){target + 2, strlen(target + 2)};
    } else if (annotation) { // TensorFlow 2: the kernel, with a label that ends "@@node:Op#id=1#".
        split_annotation(text_until(annotation + 2, "#"), &work);
        work.kernel = (struct tf_text){name, strlen(name)};
    } else { // TensorFlow 1 does not name kernels.
        struct tf_text first_word = text_until(label, " ");
        bool is_in_label = !strchr(name, ':') && memchr(first_word.at, ':', first_word.length);
        split_annotation(is_in_label ? first_word : (struct tf_text){name, strlen(name)}, &work);
    }
    return work;
}
