/* An encoder's author assembles a few lines, lists them, and has a wrong word explained. */
#include <gfxasm.h>
#include <stdio.h>

int main(void) {
    gfxasm_target *target;
    gfxasm_buffer code, message;
    if (gfxasm_target_new("gfx942", 0, &target, &message) != GFXASM_OK ||
        gfxasm_assemble(target, "v_add_f32 v1, v2, v3\ns_endpgm", GFXASM_EMIT_CODE, &code, &message) != GFXASM_OK) {
        fprintf(stderr, "%s\n", (const char *)message.data);
        return 1;
    }
    gfxasm_buffer_free(&message);

    gfxasm_instruction instruction;
    for (size_t at = 0; at < code.size; at += instruction.size) {
        char text[256];
        if (gfxasm_decode(target, code.data + at, code.size - at, &instruction) != GFXASM_OK ||
            gfxasm_print(target, code.data + at, code.size - at, text, sizeof text, NULL) != GFXASM_OK) {
            return 1;
        }
        printf("%4zu  %-5s %s\n", at, instruction.format, text);

        gfxasm_meaning meaning;
        if (gfxasm_describe(target, code.data + at, code.size - at, 0, &meaning) != GFXASM_OK) {
            return 1;
        }
        for (unsigned index = 0; index < meaning.operand_count; index++) {
            const gfxasm_operand *operand = &meaning.operands[index];
            printf("%12s%s of %s: %s in %s\n", "", operand->role, meaning.operation, operand->type, operand->place);
        }
    }
    gfxasm_buffer_free(&code);

    const uint8_t encoded[] = {0x02, 0x09, 0x02, 0x02};
    gfxasm_status status = gfxasm_compare(target, encoded, sizeof encoded, "v_add_f32 v1, v2, v3", &message);
    if (message.data) {
        puts((const char *)message.data);
    }
    gfxasm_buffer_free(&message);
    gfxasm_target_free(target);
    return status == GFXASM_DIFFERENT ? 0 : 1;
}
