/* gfxasm: decode, print, assemble and run AMD GPU machine code.
 *
 * Threads: every function may be called from any thread at any time. A target or a file never changes, so threads may
 * share one until it is freed.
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
    /* The answer does not fit in the caller's array. */
    GFXASM_NO_ROOM = 6,
    /* A null pointer, an unknown processor, a value that is none of those listed, or a launch that cannot be met. */
    GFXASM_INVALID_ARGUMENT = 7,
    /* A fault in the library. */
    GFXASM_INTERNAL_ERROR = 8,
    /* Bytes are no code object, and hold none. */
    GFXASM_FORMAT_ERROR = 9,
    /* A run has found a fault in the kernel. */
    GFXASM_FINDING = 10,
    /* A run has reached something that the model lacks, so it says nothing of the kernel. */
    GFXASM_UNSUPPORTED = 11,
    /* should_stop has ended a run. */
    GFXASM_INTERRUPTED = 12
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

/* Consecutive 32-bit registers. On gfx1250, their numbers lack the bits that an earlier s_set_vgpr_msb adds. */
typedef struct gfxasm_registers {
    /* Such as "vector", "scalar", "accumulator", "vcc", "exec" or "scc". */
    char file[16];
    /* In a named pair, 0 is the low half. */
    unsigned first, count;
} gfxasm_registers;

/* The flags of an operand or an access. */
enum {
    GFXASM_READ = 1,
    GFXASM_WRITTEN = 2,
    /* Some of the old value can remain after the write. */
    GFXASM_PARTIAL = 4,
    GFXASM_NEG = 8,
    GFXASM_ABS = 16,
    GFXASM_SEXT = 32,
    /* Only this half of a register is used. */
    GFXASM_LOW_HALF = 64,
    GFXASM_HIGH_HALF = 128,
    /* The member integer, or real, has the operand's value. */
    GFXASM_HAS_INTEGER = 256,
    GFXASM_HAS_REAL = 512
};

typedef enum gfxasm_place {
    GFXASM_PLACE_OFF = 0,
    GFXASM_PLACE_REGISTERS = 1,
    /* Several ranges of registers, which gfxasm_accesses gives. */
    GFXASM_PLACE_SCATTERED = 2,
    GFXASM_PLACE_INLINE = 3,
    GFXASM_PLACE_LITERAL = 4,
    /* A number in a field, such as an offset or a branch's distance in words. */
    GFXASM_PLACE_NUMBER = 5,
    /* A value that the hardware supplies, such as src_shared_base. */
    GFXASM_PLACE_SPECIAL = 6,
    /* A source code that means nothing on this processor. */
    GFXASM_PLACE_RESERVED = 7
} gfxasm_place;

/* Its names are those of `gfxasm disasm --json --operands`. A member that does not apply is 0. */
typedef struct gfxasm_operand {
    /* Such as "result", "source" or "address". */
    char role[16];
    /* A source's number, from 0. */
    unsigned index;
    /* Of its value or its elements, such as "f32". */
    char type[16];
    gfxasm_place kind;
    /* Such as "v[4:5]", "src_scc" or "literal". */
    char place[128];
    gfxasm_registers registers;
    unsigned flags;
    /* Of a constant or a number. */
    uint64_t bits;
    /* What those are in its type, before GFXASM_NEG and GFXASM_ABS, if that is one finite number. */
    int64_t integer;
    double real;
} gfxasm_operand;

/* A flag is 1, and a list has a bit for each item. */
typedef struct gfxasm_modifier {
    char name[24];
    int64_t value;
} gfxasm_modifier;

typedef struct gfxasm_meaning {
    char mnemonic[64];
    /* What it computes, whatever its name and encoding, such as "compare(lt,f32)". */
    char operation[64];
    /* 2 for a dual instruction, and else 1. */
    unsigned halves;
    unsigned operand_count, modifier_count;
    /* Those that the text shows, in its order. */
    gfxasm_operand operands[12];
    gfxasm_modifier modifiers[24];
} gfxasm_meaning;

/* Says what the instruction at the start of code means. half is 0, or 1 for the second half of a dual instruction. */
gfxasm_status gfxasm_describe(const gfxasm_target *target, const uint8_t *code, size_t size, unsigned half,
                              gfxasm_meaning *meaning);

typedef struct gfxasm_access {
    gfxasm_registers registers;
    unsigned flags;
    /* The operand's position in the text, from 0 and on through a dual instruction. It is -1 if the text has none. */
    int32_t operand;
} gfxasm_access;

/* Lists the registers that the instruction at the start of code reads and writes, whether or not its text names them.
 * count gets how many accesses there are, also after GFXASM_NO_ROOM.
 */
gfxasm_status gfxasm_accesses(const gfxasm_target *target, const uint8_t *code, size_t size, gfxasm_access *accesses,
                              size_t capacity, size_t *count);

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

/* The code objects of a file. Release it with gfxasm_file_free. */
typedef struct gfxasm_file gfxasm_file;

/* Reads a code object, a container that holds some, or assembly source. target, which may be NULL, chooses among a
 * container's objects, and names the processor of source that names none. message may be NULL.
 */
gfxasm_status gfxasm_file_new(const gfxasm_target *target, const uint8_t *data, size_t size, gfxasm_file **file,
                              gfxasm_buffer *message);

/* NULL is left alone. */
void gfxasm_file_free(gfxasm_file *file);

typedef enum gfxasm_argument_kind {
    /* The bytes of a number or a structure. A pointer among them means nothing to the kernel, unless it is null. */
    GFXASM_VALUE = 0,
    /* Writable memory, whose address the kernel gets. Buffers that overlap here overlap for the kernel too. */
    GFXASM_BUFFER = 1,
    /* The same for memory that is never written. If the kernel changes it, the status is GFXASM_INVALID_ARGUMENT. */
    GFXASM_CONST_BUFFER = 2,
    /* A pointer to size bytes of LDS, as OpenCL's local arguments are. data is not used. */
    GFXASM_LDS = 3
} gfxasm_argument_kind;

typedef struct gfxasm_argument {
    gfxasm_argument_kind kind;
    const void *data;
    /* In bytes. */
    size_t size;
} gfxasm_argument;

/* Start from all zeros. Only groups[0], group_size[0] and the arguments have no default. */
typedef struct gfxasm_launch {
    /* A name, or a pattern with * and ?. It may be NULL if the file has one kernel. */
    const char *kernel;
    /* How many groups there are, and the work-items of each. The dimensions that are not used are 0. */
    uint32_t groups[3], group_size[3];
    /* One for each argument that is not hidden, in order. */
    const gfxasm_argument *arguments;
    size_t argument_count;
    /* Bytes of LDS after the kernel's own, and of stack for each lane. */
    uint32_t lds, stack;
    /* Whether to look for missing waits, races and stray stores in LDS, and values that nothing set. */
    int sanitize;
    /* The threads that share the groups. */
    unsigned jobs;
    /* Any but 0 varies the order of the waves' turns. */
    uint64_t seed;
    /* The most wave instructions, and bytes of buffers. The defaults are 10^11 and 16 GiB. */
    uint64_t max_steps, max_memory;
    /* It is called with context on the caller's thread, every 20 ms. Any answer but 0 ends the run. */
    int (*should_stop)(void *context);
    void *context;
} gfxasm_launch;

/* Runs a kernel on the CPU. The buffers change once it has ended, so a run that is cut short leaves them as they were.
 * json, which may be NULL, gets what `gfxasm run --json` prints, and as "printed" the kernel's printf.
 * message, which may be NULL, gets a line for each finding, or why the launch cannot be met.
 */
gfxasm_status gfxasm_run(const gfxasm_file *file, const gfxasm_launch *launch, gfxasm_buffer *json,
                         gfxasm_buffer *message);

/* Such as "0.2.0". It is never freed. */
const char *gfxasm_version(void);

#ifdef __cplusplus
}
#endif

#endif
