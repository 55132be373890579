//! A kernel descriptor as llvm-objdump prints it, which loses some of its bits.

use std::fmt::Write;

use gfxasm_isa::{Feature, Processor, Wave};
use gfxasm_object::descriptor::{has_architected_scratch, vgpr_granule};

/// One register or group of flags in the descriptor, being printed.
struct Fields<'a> {
    text: &'a mut String,
    /// LLVM's name for the register, with a blank or nothing after it.
    register: &'static str,
    value: u32,
    /// What is added to a bit's number in a message.
    first_bit: u32,
}

impl Fields<'_> {
    fn get(&self, high: u32, low: u32) -> u32 {
        self.value >> low & u32::MAX >> (31 - high + low)
    }

    fn line(&mut self, name: &str, value: u32) {
        let _ = writeln!(self.text, "\t{}{name} {value}", if name.starts_with(';') { "" } else { ".amdhsa_" });
    }

    fn print(&mut self, name: &str, high: u32, low: u32) {
        self.line(name, self.get(high, low));
    }

    /// One-bit fields from `low` up, their names between blanks.
    fn print_flags(&mut self, prefix: &str, names: &str, low: u32) {
        names.split(' ').zip(low..).for_each(|(name, bit)| self.print(&format!("{prefix}{name}"), bit, bit));
    }

    fn reserved(&self, field: &str, high: u32, low: u32, zero_where: &str) -> Result<(), String> {
        if self.get(high, low) == 0 {
            return Ok(());
        }
        let (high, low) = (high + self.first_bit, low + self.first_bit);
        let bits = if high == low { format!("bit ({low})") } else { format!("bits in range ({high}:{low})") };
        let name = [self.register, field].join(if field.is_empty() { "" } else { "_" });
        let reason = if zero_where.is_empty() { String::new() } else { format!(", must be zero {zero_where}") };
        Err(format!("kernel descriptor {name}{}reserved {bits} set{reason}", if name.is_empty() { "" } else { " " }))
    }
}

/// The directives, or why LLVM refuses the descriptor.
pub fn directives(
    kernel: &str,
    bytes: &[u8],
    address: u64,
    processor: Processor,
    version: Option<u8>,
) -> Result<String, String> {
    if bytes.len() != 64 || !address.is_multiple_of(64) {
        return Err("kernel descriptor must be 64-byte aligned".to_owned());
    }
    let words: Vec<u32> = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect();
    let reserved = |first: usize, last: usize| match words[first..=last].iter().any(|&word| word != 0) {
        true => Err(format!("kernel descriptor reserved bits in range ({}:{}) set", 32 * last + 31, 32 * first)),
        false => Ok(()),
    };
    let is_wave32 = processor.has(Feature::Gfx10) && words[14] >> 10 & 1 == 1;
    let mut text = format!(".amdhsa_kernel {kernel}\n");
    for (name, word) in ["group_segment_fixed_size", "private_segment_fixed_size", "kernarg_size"].iter().zip(&words) {
        let _ = writeln!(text, "\t.amdhsa_{name} {word}");
    }
    reserved(3, 3)?;
    reserved(6, 10)?;
    let text_so_far = &mut text;
    resources_3(
        Fields { text: text_so_far, register: "COMPUTE_PGM_RSRC3", value: words[11], first_bit: 0 },
        processor,
        is_wave32,
    )?;
    resources_1(
        Fields { text: text_so_far, register: "COMPUTE_PGM_RSRC1", value: words[12], first_bit: 0 },
        processor,
        is_wave32,
    )?;
    resources_2(
        Fields { text: text_so_far, register: "COMPUTE_PGM_RSRC2", value: words[13], first_bit: 0 },
        processor,
    )?;
    properties(Fields { text: text_so_far, register: "", value: words[14], first_bit: 448 }, processor, version)?;
    reserved(15, 15)?;
    Ok(text + ".end_amdhsa_kernel\n")
}

fn resources_3(mut fields: Fields, processor: Processor, is_wave32: bool) -> Result<(), String> {
    if processor.has(Feature::Gfx90a) {
        fields.line("accum_offset", (fields.get(5, 0) + 1) * 4);
        fields.reserved("", 15, 6, "on gfx90a")?;
        fields.print("tg_split", 16, 16);
        return fields.reserved("", 31, 17, "on gfx90a");
    }
    if !processor.has(Feature::Gfx10) {
        let cause = "kernel descriptor COMPUTE_PGM_RSRC3 must be all zero before gfx9";
        return if fields.value == 0 { Ok(()) } else { Err(cause.to_owned()) };
    }
    if processor.has(Feature::Gfx12) {
        fields.reserved("", 3, 0, "on gfx12+")?;
        fields.print("inst_pref_size", 11, 4);
    } else {
        fields.print(if is_wave32 { "; SHARED_VGPR_COUNT" } else { "shared_vgpr_count" }, 3, 0);
        if processor.has(Feature::Gfx11) {
            fields.print("inst_pref_size", 9, 4);
            fields.print_flags("; TRAP_ON_", "START END", 10);
        } else {
            fields.reserved("", 11, 4, "on gfx10")?;
        }
    }
    fields.reserved("", 12, 12, "on gfx10+")?;
    if processor.has(Feature::Gfx12) {
        fields.print("; GLG_EN", 13, 13);
    } else {
        fields.reserved("", 13, 13, "on gfx10 or gfx11")?;
    }
    if processor.has(Feature::Gfx1250) {
        fields.print("named_barrier_count", 16, 14);
        fields.print("; ENABLE_DYNAMIC_VGPR", 17, 17);
        fields.print("; TCP_SPLIT", 20, 18);
        fields.print("; ENABLE_DIDT_THROTTLE", 21, 21);
    } else {
        fields.reserved("", 21, 14, "on gfx10+")?;
    }
    fields.reserved("", 30, 22, "on gfx10+")?;
    if !processor.has(Feature::Gfx11) {
        return fields.reserved("", 31, 31, "on gfx10");
    }
    fields.print("; IMAGE_OP", 31, 31);
    Ok(())
}

fn resources_1(mut fields: Fields, processor: Processor, is_wave32: bool) -> Result<(), String> {
    let has = |feature| processor.has(feature);
    let granule = vgpr_granule(processor, if is_wave32 { Wave::W32 } else { Wave::W64 });
    fields.line("next_free_vgpr", (fields.get(5, 0) + 1) * granule);
    if has(Feature::Gfx10) {
        fields.reserved("GRANULATED_WAVEFRONT_SGPR_COUNT", 9, 6, "on gfx10+")?;
    }
    fields.line("reserve_vcc", 0);
    if !has_architected_scratch(processor) {
        fields.line("reserve_flat_scratch", 0);
    }
    fields.line("reserve_xnack_mask", has(Feature::Gfx1250).into());
    fields.line("next_free_sgpr", (fields.get(9, 6) + 1) * 8);
    fields.reserved("PRIORITY", 11, 10, "")?;
    for (name, low) in
        ["round_mode_32", "round_mode_16_64", "denorm_mode_32", "denorm_mode_16_64"].iter().zip([12, 14, 16, 18])
    {
        fields.print(&format!("float_{name}"), low + 1, low);
    }
    for (field, bit) in [("PRIV", 20), ("DEBUG_MODE", 22), ("BULKY", 24), ("CDBG_USER", 25)] {
        fields.reserved(field, bit, bit, "")?;
    }
    if !has(Feature::Gfx12) && !has(Feature::Gfx1170) {
        fields.print("dx10_clamp", 21, 21);
        fields.print("ieee_mode", 23, 23);
    }
    if has(Feature::Gfx9) {
        fields.print("fp16_overflow", 26, 26)
    } else {
        fields.reserved("", 26, 26, "pre-gfx9")?
    }
    if has(Feature::Gfx1250) {
        fields.print("; FLAT_SCRATCH_IS_NV", 27, 27)
    } else {
        fields.reserved("", 27, 27, "")?
    }
    fields.reserved("", 28, 28, "")?;
    if !has(Feature::Gfx10) {
        return fields.reserved("", 31, 29, "");
    }
    if !has(Feature::Gfx1250) {
        fields.print("workgroup_processor_mode", 29, 29);
    }
    fields.print_flags("", "memory_ordered forward_progress", 30);
    if has(Feature::Gfx12) {
        fields.print("round_robin_scheduling", 21, 21);
    }
    Ok(())
}

fn resources_2(mut fields: Fields, processor: Processor) -> Result<(), String> {
    fields.print(
        if has_architected_scratch(processor) {
            "enable_private_segment"
        } else {
            "system_sgpr_private_segment_wavefront_offset"
        },
        0,
        0,
    );
    fields.print_flags("system_sgpr_workgroup_", "id_x id_y id_z info", 7);
    fields.print("system_vgpr_workitem_id", 12, 11);
    fields.reserved("ENABLE_EXCEPTION_ADDRESS_WATCH", 13, 13, "")?;
    fields.reserved("ENABLE_EXCEPTION_MEMORY", 14, 14, "")?;
    fields.reserved("GRANULATED_LDS_SIZE", 23, 15, "")?;
    fields.print_flags(
        "exception_fp_",
        "ieee_invalid_op denorm_src ieee_div_zero ieee_overflow ieee_underflow ieee_inexact",
        24,
    );
    fields.print("exception_int_div_zero", 30, 30);
    fields.reserved("", 31, 31, "")
}

fn properties(mut fields: Fields, processor: Processor, version: Option<u8>) -> Result<(), String> {
    if !has_architected_scratch(processor) {
        fields.print("user_sgpr_private_segment_buffer", 0, 0);
    }
    fields.print_flags("user_sgpr_", "dispatch_ptr queue_ptr kernarg_segment_ptr dispatch_id", 1);
    if !has_architected_scratch(processor) {
        fields.print("user_sgpr_flat_scratch_init", 5, 5);
    }
    fields.print("user_sgpr_private_segment_size", 6, 6);
    fields.reserved("", 9, 7, "")?;
    if processor.has(Feature::Gfx10) {
        fields.print("wavefront_size32", 10, 10);
    } else if processor.has(Feature::Gfx9) {
        fields.reserved("", 10, 10, "on gfx9")?;
    }
    if version.is_none_or(|version| version >= 5) {
        fields.print("uses_dynamic_stack", 11, 11);
    }
    fields.reserved("", 15, 12, "")?;
    for (name, high, low) in
        [("user_sgpr_kernarg_preload_length", 22, 16), ("user_sgpr_kernarg_preload_offset", 31, 23)]
    {
        if fields.get(high, low) != 0 {
            fields.print(name, high, low);
        }
    }
    Ok(())
}
