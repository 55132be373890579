/* Each promise of gfxasm.h. */
#include <assert.h>
#include <gfxasm.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static gfxasm_target *target;
static const uint8_t add[] = {0x00, 0x00, 0x03, 0xd5, 0x01, 0x05, 0x02, 0x00};

/* Consumes the message. */
static int says(gfxasm_buffer *message, const char *part) {
    int found = message->data && strlen((char *)message->data) == message->size && strstr((char *)message->data, part);
    gfxasm_buffer_free(message);
    return found && !message->data;
}

static void bad_arguments_are_statuses(void) {
    gfxasm_target *other = target;
    gfxasm_buffer message, output;
    gfxasm_instruction instruction;
    assert(gfxasm_target_new("gfx943", 0, &other, &message) == GFXASM_INVALID_ARGUMENT && !other);
    assert(says(&message, "unknown processor 'gfx943'"));
    assert(gfxasm_target_new("gfx942", 32, &other, NULL) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_target_new("gfx942", 7, &other, NULL) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_target_new(NULL, 0, &other, NULL) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_target_new("gfx942", 0, NULL, NULL) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_decode(NULL, add, 8, &instruction) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_decode(target, NULL, 8, &instruction) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_decode(target, add, 8, NULL) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_print(target, add, 8, NULL, 9, NULL) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_assemble(target, "s_nop 0", (gfxasm_emit)9, &output, NULL) == GFXASM_INVALID_ARGUMENT && !output.data);
    assert(gfxasm_assemble(target, "s_nop 0", GFXASM_EMIT_CODE, NULL, NULL) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_compare(target, add, 8, NULL, NULL) == GFXASM_INVALID_ARGUMENT);
    gfxasm_buffer_free(NULL);
    gfxasm_target_free(NULL);
}

static void decoding_says_how_far_to_go(void) {
    const uint8_t unknown[] = {0xff, 0xff, 0xff, 0xff};
    gfxasm_instruction found;
    assert(gfxasm_decode(target, add, 8, &found) == GFXASM_OK && found.size == 8);
    assert(!strcmp(found.mnemonic, "v_add_f32") && !strcmp(found.format, "VOP3"));
    assert(gfxasm_decode(target, add, 5, &found) == GFXASM_TRUNCATED && found.size == 8);
    assert(gfxasm_decode(target, NULL, 0, &found) == GFXASM_TRUNCATED);
    assert(gfxasm_decode(target, unknown, 4, &found) == GFXASM_UNKNOWN_INSTRUCTION && found.size == 4);
}

static void text_is_whole_or_empty(void) {
    char text[25];
    size_t length;
    assert(gfxasm_print(target, add, 8, NULL, 0, &length) == GFXASM_NO_ROOM && length == 24);
    assert(gfxasm_print(target, add, 8, text, 25, &length) == GFXASM_OK && !strcmp(text, "v_add_f32_e64 v0, v1, v2"));
    assert(gfxasm_print(target, add, 8, text, 24, &length) == GFXASM_NO_ROOM && !text[0]);
}

static void source_gives_bytes_and_messages(void) {
    gfxasm_buffer output, messages;
    assert(gfxasm_assemble(target, "s_nop 0\n v_nope", GFXASM_EMIT_CODE, &output, &messages) == GFXASM_SOURCE_ERROR);
    assert(!output.data && says(&messages, "<source>:2:2: error: "));
    assert(gfxasm_assemble(target, ".warning \"hm\"\ns_endpgm ; \xe9", GFXASM_EMIT_HSACO, &output, &messages) == GFXASM_OK);
    assert(says(&messages, "warning: hm") && !memcmp(output.data, "\177ELF", 4) && output.data[16] == 3);
    gfxasm_buffer_free(&output);
}

static void comparing_names_the_field(void) {
    uint8_t filled[8];
    gfxasm_buffer message;
    memcpy(filled, add, 8);
    filled[7] = 2;
    assert(gfxasm_compare(target, add, 8, "v_add_f32_e64 v0, v1, v2", &message) == GFXASM_OK && !message.data);
    assert(gfxasm_compare(target, add, 8, "v_add_f32_e64 v0, -v1, v2", &message) == GFXASM_DIFFERENT);
    assert(says(&message, "neg is 0x0 where 0x1 was meant"));
    assert(gfxasm_compare(target, filled, 8, "v_add_f32_e64 v0, v1, v2", &message) == GFXASM_UNUSED_BITS_DIFFER);
    assert(says(&message, "src2"));
    assert(gfxasm_compare(target, add, 8, "v_nope", NULL) == GFXASM_SOURCE_ERROR);
}

static gfxasm_buffer assembled(const char *source) {
    gfxasm_buffer code;
    assert(gfxasm_assemble(target, source, GFXASM_EMIT_CODE, &code, NULL) == GFXASM_OK);
    return code;
}

static void operands_have_roles_types_and_values(void) {
    gfxasm_meaning it;
    gfxasm_buffer code = assembled("v_fma_f32 v1, -|v2|, 1.5, s3 clamp");
    assert(gfxasm_describe(target, code.data, code.size, 0, &it) == GFXASM_OK && it.halves == 1);
    assert(!strcmp(it.operation, "fma(f32)") && it.operand_count == 4 && it.modifier_count == 1);
    assert(!strcmp(it.operands[0].role, "result") && it.operands[0].flags == GFXASM_WRITTEN);
    assert(!strcmp(it.operands[1].place, "v2") && it.operands[1].flags == (GFXASM_READ | GFXASM_NEG | GFXASM_ABS));
    assert(it.operands[2].kind == GFXASM_PLACE_LITERAL && it.operands[2].index == 1 && it.operands[2].real == 1.5);
    assert(it.operands[2].bits == 0x3fc00000 && (it.operands[2].flags & GFXASM_HAS_REAL));
    assert(!strcmp(it.operands[3].type, "f32") && !strcmp(it.operands[3].registers.file, "scalar"));
    assert(it.operands[3].registers.first == 3 && !strcmp(it.modifiers[0].name, "clamp") && it.modifiers[0].value == 1);
    assert(gfxasm_describe(target, code.data, code.size, 1, &it) == GFXASM_INVALID_ARGUMENT);
    assert(gfxasm_describe(target, code.data, 8, 0, &it) == GFXASM_TRUNCATED);
    assert(gfxasm_describe(target, code.data, code.size, 0, NULL) == GFXASM_INVALID_ARGUMENT);
    gfxasm_buffer_free(&code);

    gfxasm_target *narrow;
    assert(gfxasm_target_new("gfx1100", 32, &narrow, NULL) == GFXASM_OK);
    assert(!gfxasm_assemble(narrow, "v_dual_mov_b32 v0, v2 :: v_dual_add_nc_u32 v1, 7, v3", 0, &code, NULL));
    assert(gfxasm_describe(narrow, code.data, code.size, 1, &it) == GFXASM_OK && it.halves == 2);
    assert(!strcmp(it.mnemonic, "v_dual_add_nc_u32") && it.operands[1].integer == 7);
    gfxasm_buffer_free(&code);
    gfxasm_target_free(narrow);
}

static void accesses_include_the_implicit_ones(void) {
    gfxasm_access all[8];
    size_t count;
    gfxasm_buffer code = assembled("s_add_u32 s0, s1, 2");
    assert(gfxasm_accesses(target, code.data, code.size, NULL, 0, &count) == GFXASM_NO_ROOM && count == 3);
    assert(gfxasm_accesses(target, code.data, code.size, all, 8, &count) == GFXASM_OK && count == 3);
    assert(all[1].operand == 1 && all[1].flags == GFXASM_READ && all[1].registers.first == 1);
    assert(all[2].operand == -1 && all[2].flags == GFXASM_WRITTEN && !strcmp(all[2].registers.file, "scc"));
    assert(gfxasm_accesses(target, code.data, code.size, NULL, 8, &count) == GFXASM_INVALID_ARGUMENT);
    gfxasm_buffer_free(&code);
}

/* A kernel of two buffers, with `from` in s[4:5], `to` in s[6:7] and the lane's offset in v0. */
static gfxasm_file *kernel_with(const char *body) {
    char source[1024];
    gfxasm_file *file;
    int size = snprintf(source, sizeof source,
                        ".kernel k\n.argument from, buffer\n.argument to, buffer\ns_load_b128 s[4:7], s[0:1], 0\n"
                        "v_lshlrev_b32 v0, 2, v0\ns_waitcnt 0\n%s\ns_endpgm\n.end_kernel\n", body);
    assert(gfxasm_file_new(target, (const uint8_t *)source, (size_t)size, &file, NULL) == GFXASM_OK);
    return file;
}

static void a_run_changes_buffers_only_if_it_ends(void) {
    gfxasm_file *twice = kernel_with("global_load_b32 v1, v0, s[4:5]\nv_add_nc_u32 v1, v1, v1\n"
                                     "global_store_b32 v0, v1, s[6:7]");
    static const uint32_t from[4] = {1, 2, 3, 4};
    uint32_t to[4] = {0};
    gfxasm_argument arguments[] = {{GFXASM_CONST_BUFFER, from, sizeof from}, {GFXASM_BUFFER, to, sizeof to}};
    gfxasm_launch launch = {.groups = {1}, .group_size = {5}, .arguments = arguments, .argument_count = 2};
    gfxasm_buffer json, message;
    assert(gfxasm_run(twice, &launch, &json, &message) == GFXASM_FINDING && to[0] == 0);
    assert(says(&json, "\"rule\":\"out-of-bounds\"") && says(&message, "lane 4"));
    launch.group_size[0] = 4;
    assert(gfxasm_run(twice, &launch, &json, &message) == GFXASM_OK && !message.data && to[0] == 2 && to[3] == 8);
    assert(says(&json, "\"instructions\":"));

    arguments[0].data = to;
    launch.sanitize = 1;
    assert(gfxasm_run(twice, &launch, NULL, &message) == GFXASM_FINDING && to[3] == 16);
    assert(says(&message, "[missing-wait]"));
    arguments[1].kind = GFXASM_CONST_BUFFER;
    assert(gfxasm_run(twice, &launch, NULL, &message) == GFXASM_INVALID_ARGUMENT && to[3] == 16);
    assert(says(&message, "read-only"));
    arguments[1].data = NULL;
    assert(gfxasm_run(twice, &launch, NULL, &message) == GFXASM_INVALID_ARGUMENT && says(&message, "argument 2: "));
    launch.argument_count = 1;
    assert(gfxasm_run(twice, &launch, NULL, &message) == GFXASM_INVALID_ARGUMENT && says(&message, "`to` is missing"));
    launch.groups[2] = 2;
    assert(gfxasm_run(twice, &launch, NULL, &message) == GFXASM_INVALID_ARGUMENT && says(&message, "groups: "));
    assert(gfxasm_run(NULL, &launch, NULL, NULL) == GFXASM_INVALID_ARGUMENT);
    gfxasm_file_free(twice);
    assert(gfxasm_file_new(NULL, add, sizeof add, &twice, NULL) == GFXASM_FORMAT_ERROR && !twice);
}

static int at_the_second_call(void *calls) { return ++*(int *)calls == 2; }

static void a_callback_stops_a_run(void) {
    gfxasm_file *endless = kernel_with("top: s_add_u32 s8, s8, 1\ns_branch top");
    gfxasm_argument arguments[] = {{GFXASM_BUFFER, NULL, 0}, {GFXASM_BUFFER, NULL, 0}};
    int calls = 0;
    gfxasm_launch launch = {.groups = {1}, .group_size = {1}, .arguments = arguments, .argument_count = 2,
                            .should_stop = at_the_second_call, .context = &calls};
    assert(gfxasm_run(endless, &launch, NULL, NULL) == GFXASM_INTERRUPTED && calls == 2);
    gfxasm_file_free(endless);
}

static void *everything(void *unused) {
    for (int round = 0; round < 20; round++) {
        bad_arguments_are_statuses();
        decoding_says_how_far_to_go();
        text_is_whole_or_empty();
        source_gives_bytes_and_messages();
        comparing_names_the_field();
        operands_have_roles_types_and_values();
        accesses_include_the_implicit_ones();
        a_run_changes_buffers_only_if_it_ends();
    }
    a_callback_stops_a_run();
    return unused;
}

int main(void) {
    pthread_t threads[4];
    assert(gfxasm_target_new("gfx1100", 64, &target, NULL) == GFXASM_OK && strchr(gfxasm_version(), '.'));
    for (int index = 0; index < 4; index++) assert(!pthread_create(&threads[index], NULL, everything, NULL));
    for (int index = 0; index < 4; index++) assert(!pthread_join(threads[index], NULL));
    gfxasm_target_free(target);
    return 0;
}
