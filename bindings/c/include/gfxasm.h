/* gfxasm: decode, print and assemble AMD GPU machine code.
 *
 * Threads: every function may be called from any thread at any time. A target never changes, so threads may share one
 * until it is freed.
 * Ownership: the library keeps no pointer that it is given. What it gives is the caller's, and is released with the
 * function that its type names.
 * Failure: a function reports it by its status. None prints, exits or unwinds.
 */
#ifndef GFXASM_H
#define GFXASM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add values. */
typedef enum gfxasm_status {
    GFXASM_OK = 0,
    /* The code is not what was meant. */
    GFXASM_DIFFERENT = 1,
    /* It differs only in bits that its instructions do not use. */
    GFXASM_UNUSED_BITS_DIFFER = 2,
    /* Source has errors. */
    GFXASM_SOURCE_ERROR = 3,
    /* No instruction has this encoding. */
    GFXASM_UNKNOWN_INSTRUCTION = 4,
    /* The code ends inside an instruction. */
    GFXASM_TRUNCATED = 5,
    /* The text does not fit in the caller's array. */
    GFXASM_NO_ROOM = 6,
    /* A null pointer, an unknown processor, or a value that is none of those listed. */
    GFXASM_INVALID_ARGUMENT = 7,
    /* A fault in the library. */
    GFXASM_INTERNAL_ERROR = 8
} gfxasm_status;

/* Bytes that the library made. A zero follows them, so text is a C string. Release it with gfxasm_buffer_free.
 * A function sets each buffer that it is given, to {NULL, 0} if it has nothing for it, and does not free what was there.
 */
typedef struct gfxasm_buffer {
    uint8_t *data;
    size_t size;
} gfxasm_buffer;

/* Releases the bytes and empties the buffer. An empty buffer or NULL is left alone. */
void gfxasm_buffer_free(gfxasm_buffer *buffer);

/* A processor with a wave size. Release it with gfxasm_target_free. */
typedef struct gfxasm_target gfxasm_target;

/* id is such as "gfx942" or "gfx90a:xnack-". wave is 32, 64, or 0 for the processor's default. message may be NULL. */
gfxasm_status gfxasm_target_new(const char *id, unsigned wave, gfxasm_target **target, gfxasm_buffer *message);

/* NULL is left alone. */
void gfxasm_target_free(gfxasm_target *target);

typedef struct gfxasm_instruction {
    /* In bytes. After GFXASM_UNKNOWN_INSTRUCTION, how many to skip; after GFXASM_TRUNCATED, how many are needed. */
    size_t size;
    /* With no encoding suffix. For a dual instruction, that of the first half. */
    char mnemonic[64];
    /* AMD's name of the format, such as "VOP3". */
    char format[32];
} gfxasm_instruction;

/* Reads the instruction at the start of code. It allocates nothing. */
gfxasm_status gfxasm_decode(const gfxasm_target *target, const uint8_t *code, size_t size,
                            gfxasm_instruction *instruction);

/* Writes the instruction at the start of code as a C string, which assembles to the same bytes.
 * length, which may be NULL, gets the text's length, also after GFXASM_NO_ROOM. On any failure the text is empty.
 */
gfxasm_status gfxasm_print(const gfxasm_target *target, const uint8_t *code, size_t size, char *text, size_t capacity,
                           size_t *length);

typedef enum gfxasm_emit {
    /* The bytes of the code sections alone. */
    GFXASM_EMIT_CODE = 0,
    /* A relocatable object. */
    GFXASM_EMIT_OBJECT = 1,
    /* A code object that the runtime can load. */
    GFXASM_EMIT_HSACO = 2
} gfxasm_emit;

/* Assembles source, a C string. messages, which may be NULL, gets the errors and warnings with their lines and columns. */
gfxasm_status gfxasm_assemble(const gfxasm_target *target, const char *source, gfxasm_emit emit, gfxasm_buffer *output,
                              gfxasm_buffer *messages);

/* Compares code with what the source in meant assembles to. message, which may be NULL, names the first instruction
 * that differs and its fields.
 */
gfxasm_status gfxasm_compare(const gfxasm_target *target, const uint8_t *code, size_t size, const char *meant,
                             gfxasm_buffer *message);

/* Such as "0.1.0". It is never freed. */
const char *gfxasm_version(void);

#ifdef __cplusplus
}
#endif

#endif
