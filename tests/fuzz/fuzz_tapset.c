// Any bytes as a tapset, and each of its aliases worked out for a hit.
#include "tapset/tapset.h"

enum { OPERAND_COUNT = 6 };

static void evaluate(struct tapset *tapset, const struct binding *binding,
                     const struct probe_facts *probe)
{
    struct formula_value slots[OPERAND_COUNT + FORMULA_MAX_READS] = {
        {0, ""}, {-1, ""}, {INT64_MIN, ""}, {1, ""}, {0, "", true}, {INT64_MAX, ""}};
    struct memory_reads reads = {0};
    SCOPED(formula) formula = {0};
    SCOPED(formula_results) results = {0};
    struct error *error = tapset_compile(tapset, binding, probe, &reads, &formula);
    for (size_t i = 0; i < reads.count; i++)
        slots[OPERAND_COUNT + i] = (struct formula_value){4, "text"};
    if (!error)
        formula_evaluate(&formula, &(struct formula_inputs){slots}, &results);
    error_free(error);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static const enum formula_type types[OPERAND_COUNT] = {FORMULA_UNSIGNED, FORMULA_DOUBLE};
    static const char *const definitions[] = {"program=/bin/demo"};
    const struct probe_facts probe = {"/bin/demo", "demo", "text", types, OPERAND_COUNT};
    SCOPED(tapset) tapset = {0};
    AUTO_VECTOR binding_list found = {0};
    tapset_init(&tapset);
    tapset_add(&tapset, &(struct tapset_source){"fuzz", (const char *)bytes, size, definitions, 1});
    tapset_bind(&tapset);
    tapset_find(&tapset, &probe, &found);
    VECTOR_EACH (binding, &tapset.bindings)
        evaluate(&tapset, binding, &probe);
    return 0;
}
