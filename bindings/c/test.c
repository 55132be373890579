/* Each promise of gfxasm.h. */
#include <assert.h>
#include <gfxasm.h>
#include <pthread.h>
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

static void *everything(void *unused) {
    for (int round = 0; round < 20; round++) {
        bad_arguments_are_statuses();
        decoding_says_how_far_to_go();
        text_is_whole_or_empty();
        source_gives_bytes_and_messages();
        comparing_names_the_field();
    }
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
