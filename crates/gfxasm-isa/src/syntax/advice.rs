//! What to write in place of an instruction or a modifier of another generation.

use crate::operand::{Kind, Slot, flag};
use crate::tables::{Form, MNEMONICS, Mnemonic, traits};
use crate::{Codec, Modifier, Space, Unit};
use alloc::{format, string::String, vec::Vec};

/// Mnemonics with their advice. A `*` stands for the same text in both. The first entry counts whose instructions, which
/// are between backquotes, the processor has.
#[rustfmt::skip]
const INSTRUCTIONS: &[(&str, &str)] = &[
    ("s_barrier", "write `s_barrier_signal -1` and then `s_barrier_wait -1`"),
    ("s_barrier_signal s_barrier_wait", "write one `s_barrier` for the signal and the wait together"),
    ("s_waitcnt", "write `s_wait_loadcnt` or `s_wait_storecnt` for vmcnt, and `s_wait_dscnt` or `s_wait_kmcnt` for lgkmcnt"),
    ("s_waitcnt_vscnt", "write `s_wait_storecnt N`"),
    ("s_waitcnt_vmcnt", "write `s_wait_loadcnt N`"),
    ("s_waitcnt_expcnt", "write `s_wait_expcnt N`"),
    ("s_waitcnt_lgkmcnt", "write `s_wait_dscnt N` for LDS, and `s_wait_kmcnt N` for scalar loads and messages"),
    ("s_wait_storecnt", "write `s_waitcnt_vscnt null, N`"),
    ("s_wait_storecnt s_waitcnt_vscnt", "write `s_waitcnt vmcnt(N)`, which counts loads and stores together"),
    ("s_wait_samplecnt s_wait_bvhcnt s_wait_loadcnt s_waitcnt_vmcnt", "write `s_waitcnt vmcnt(N)`"),
    ("s_wait_expcnt s_waitcnt_expcnt", "write `s_waitcnt expcnt(N)`"),
    ("s_wait_dscnt s_wait_kmcnt s_waitcnt_lgkmcnt", "write `s_waitcnt lgkmcnt(N)`, which counts LDS and scalar loads together"),
    ("s_wait_loadcnt_dscnt", "write `s_waitcnt vmcnt(N) lgkmcnt(M)`"),
    ("s_wait_storecnt_dscnt", "write `s_waitcnt_vscnt null, N` and `s_waitcnt lgkmcnt(M)`"),
    ("s_wait_storecnt_dscnt", "write `s_waitcnt vmcnt(N) lgkmcnt(M)`"),
    ("s_delay_alu s_clause s_inst_prefetch s_set_inst_prefetch_distance s_prefetch_*", "leave it out, since it changes no result"),
    ("s_wait_alu s_waitcnt_depctr s_wait_xcnt", "leave it out; gfxasm check finds the waits that this processor needs"),
    ("s_memtime s_memrealtime", "read the clock with `s_sendmsg_rtn_b64 s[0:1], sendmsg(MSG_RTN_GET_REALTIME)`"),
    ("s_store_*", "store from VGPRs with `global_store_*`"),
    ("s_atomic_*", "use `global_atomic_*` with one lane on"),
    ("s_buffer_store_*", "store from VGPRs with `buffer_store_*`"),
    ("s_buffer_atomic_*", "use `buffer_atomic_*` with one lane on"),
    ("s_set_gpr_idx_*", "put the index in m0, and use `v_movrels_b32` or `v_movreld_b32`"),
    ("v_movrel*", "put a `v_mov_b32` between `s_set_gpr_idx_on` and `s_set_gpr_idx_off`"),
    ("s_ff0_i32_*", "write `s_not_*` and then `s_ff1_i32_*`"),
    ("s_add_nc_u64 s_add_u64", "write `s_add_u32` and then `s_addc_u32`"),
    ("s_sub_nc_u64 s_sub_u64", "write `s_sub_u32` and then `s_subb_u32`"),
    ("buffer_gl0_inv", "write `global_inv scope:SCOPE_SE`"),
    ("buffer_gl1_inv buffer_wbinvl1*", "write `global_inv scope:SCOPE_DEV`"),
    ("buffer_invl2", "write `global_inv scope:SCOPE_SYS`"),
    ("buffer_inv", "write `global_inv` with a scope"),
    ("buffer_wbl2", "write `global_wb` with a scope"),
    ("global_wb", "write `buffer_wbl2`"),
    ("buffer_gl0_inv buffer_gl1_inv buffer_wbinvl1* global_inv", "write `buffer_inv sc1`"),
    ("buffer_wbinvl1* buffer_inv global_inv", "write `buffer_gl1_inv` and `buffer_gl0_inv`"),
    ("buffer_gl0_inv buffer_gl1_inv buffer_inv global_inv", "write `buffer_wbinvl1`"),
    ("ds_cmpst_*", "write `ds_cmpstore_*`, with the two data operands swapped"),
    ("ds_cmpstore_*", "write `ds_cmpst_*`, with the two data operands swapped"),
    ("v_mac_*", "write `v_fmac_*`, which rounds once and not twice"),
    ("v_madmk_*", "write `v_fmamk_*`, which rounds once and not twice"),
    ("v_madak_*", "write `v_fmaak_*`, which rounds once and not twice"),
    ("v_mad_mix*", "write `v_fma_mix*`, which rounds once and not twice"),
    ("v_mad_f*", "write `v_fma_f*`, which rounds once and not twice"),
    ("v_fmac_*", "write `v_fma_*`, with the result as its third source"),
    ("v_lshl_b*", "write `v_lshlrev_b*`, with the two sources swapped"),
    ("v_lshr_b*", "write `v_lshrrev_b*`, with the two sources swapped"),
    ("v_ashr_i*", "write `v_ashrrev_i*`, with the two sources swapped"),
    ("v_lshlrev_b*", "write `v_lshl_b*`, with the two sources swapped"),
    ("v_lshrrev_b*", "write `v_lshr_b*`, with the two sources swapped"),
    ("v_ashrrev_i*", "write `v_ashr_i*`, with the two sources swapped"),
    ("v_mov_b64 v_pk_mov_b32", "write a `v_mov_b32` for each register"),
    ("v_pk_add_f32", "write a `v_add_f32` for each register"),
    ("v_pk_mul_f32", "write a `v_mul_f32` for each register"),
    ("v_pk_fma_f32", "write a `v_fma_f32` for each register"),
    ("v_dual_*", "write the two halves as instructions of their own, this one as `v_*`"),
    ("v_accvgpr_*", "there are no accumulation registers, so keep the value in a VGPR"),
    ("v_permlane*", "move values between lanes with `ds_bpermute_b32`"),
];

const BY_SC: &str = "state the scope: sc0 for the work-group, sc1 for the device, and both for the system";
const OTHER_LANES: &str = "use v_permlanex16_b32, v_readlane_b32 or ds_bpermute_b32, since DPP stays within 16 lanes";

/// Modifiers, the modifier that the form must have for the advice to hold, and the advice. A `*` is the kind of access.
#[rustfmt::skip]
const MODIFIERS: &[(&str, &str, &str)] = &[
    ("glc dlc sc0 sc1 scc", "scope", "state the scope: scope:SCOPE_SE for the work-group, scope:SCOPE_DEV for the device, or scope:SCOPE_SYS for the system"),
    ("slc nt", "th", "write th:TH_*_NT"),
    ("glc dlc scc scope", "sc1", BY_SC),
    ("slc", "nt", "write nt"),
    ("th", "nt", "write nt for data that is not used again, and sc0 for an atomic that returns"),
    ("sc0 sc1 scope", "glc", "write glc, which makes a load coherent and an atomic return"),
    ("nt", "slc", "write slc"),
    ("th", "glc", "write slc for data that is not used again, and glc for an atomic that returns"),
    ("dlc", "glc", "leave it out, since there is no such cache"),
    ("addr64", "", "use a flat_ or global_ instruction for a 64-bit address"),
    ("lds", "", "load into a VGPR and store that to LDS"),
    ("da", "dim", "state the image's kind, as in dim:SQ_RSRC_IMG_2D_ARRAY"),
    ("dim", "da", "leave it out, and write da for an array"),
    ("row_bcast wave_shl wave_shr wave_rol wave_ror", "", OTHER_LANES),
    ("row_newbcast", "fi", "write row_share"),
    ("row_newbcast row_share row_xmask dpp8", "", "use ds_swizzle_b32 or ds_bpermute_b32"),
    ("dst_sel dst_unused src0_sel src1_sel", "", NO_SDWA),
];

pub(super) const NO_SDWA: &str = "pick bytes and halves with v_bfe_u32 and v_perm_b32";

/// The text that a pattern's `*` stands for, if the name fits one of these patterns.
fn fit<'n>(patterns: &str, name: &'n str) -> Option<&'n str> {
    patterns.split(' ').find_map(|pattern| match pattern.strip_suffix('*') {
        Some(start) => name.strip_prefix(start),
        None => (pattern == name).then_some(""),
    })
}

impl Codec {
    /// For a mnemonic that the processor has under no name.
    pub(super) fn instead_of_instruction(&self, name: &Mnemonic) -> Option<String> {
        let has = |text: &str| {
            let mnemonic = text.split(' ').next().and_then(|word| Mnemonic::find(word.as_bytes()));
            mnemonic.is_some_and(|mnemonic| mnemonic.forms(self.class).next().is_some())
        };
        let fitting = INSTRUCTIONS.iter().filter_map(|(names, text)| Some(text.replace('*', fit(names, name.name())?)));
        let listed = fitting.into_iter().find(|advice| advice.split('`').skip(1).step_by(2).all(has));
        listed.or_else(|| self.same_operation(Form::at(name.choices().first()?.form())))
    }

    /// Other rows of the tables that compute the same, or for a matrix product those with the same types.
    fn same_operation(&self, foreign: &Form) -> Option<String> {
        let (effects, meaning) = (foreign.effects(), foreign.meaning());
        let own = MNEMONICS.iter().flat_map(|other| other.forms(self.class)).map(Form::at).filter(|form| {
            form.effects().unit == effects.unit
                && !form.layout().has(traits::DUAL_X | traits::DUAL_Y | traits::SPELLING)
        });
        if effects.unit == Unit::Matrix {
            let is_other_kind = |form: &Form| form.meaning().operation.name() != meaning.operation.name();
            let alike = own.filter(|form| form.meaning().types[..3] == meaning.types[..3] && !is_other_kind(form));
            let mut names: Vec<_> = alike.map(|form| form.name().as_str()).collect();
            names.sort_unstable();
            names.dedup();
            let advice = format!("the matrix products of these types have other layouts: {}", names.join(", "));
            return (!names.is_empty()).then_some(advice);
        }
        let results = |form: &Form| form.layout().operands().iter().filter(|slot| slot.has(flag::WRITE)).count();
        let same = own.filter(|form| {
            (form.meaning().operation, form.meaning().types) == (meaning.operation, meaning.types)
                && (form.effects().pipe, results(form)) == (effects.pipe, results(foreign))
        });
        let same: Vec<_> = same.collect();
        let in_space = |space| same.iter().find(|form| form.effects().space == space);
        if let Some(form) = in_space(effects.space) {
            let needs_lds = form.layout().modifiers().iter().any(|slot| slot.is(Modifier::Lds));
            let (name, with) = (form.name().as_str(), if needs_lds { " with lds" } else { "" });
            return Some(format!("`{name}`{with} has the same operation; `gfxasm explain {name}` shows its operands"));
        }
        let flat = in_space(Some(Space::Flat)).filter(|_| effects.space == Some(Space::Global))?;
        Some(format!("write `{}`, with the whole address in two VGPRs", flat.name().as_str()))
    }
}

/// For a modifier that the instruction has only on other processors. `slots` are the modifiers that it has here.
pub(super) fn instead_of_modifier(word: &str, slots: &[Slot]) -> Option<String> {
    let hint = slots.iter().find(|slot| slot.kind == Kind::TemporalHint);
    let access = match hint.map_or(0, |slot| slot.flags & (flag::STORE | flag::ATOMIC)) {
        flag::ATOMIC if matches!(word, "glc" | "sc0") => return Some("write th:TH_ATOMIC_RETURN".into()),
        flag::ATOMIC => "ATOMIC",
        flag::STORE => "STORE",
        _ => "LOAD",
    };
    let has = |keyword: &str| keyword.is_empty() || slots.iter().any(|slot| slot.keyword.as_str() == keyword);
    let (.., advice) = MODIFIERS.iter().find(|(words, needed, _)| fit(words, word).is_some() && has(needed))?;
    Some(advice.replace('*', access))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Processor, Target};

    #[test]
    fn each_entry_is_the_advice_for_some_instruction_on_some_processor() {
        let codecs: Vec<_> = Processor::all().map(|processor| Codec::strict(Target::new(processor))).collect();
        for (patterns, text) in INSTRUCTIONS {
            let is_given = |name: &Mnemonic| {
                let Some(rest) = fit(patterns, name.name()) else { return false };
                let mut lacking = codecs.iter().filter(|codec| name.forms(codec.class).next().is_none());
                lacking.any(|codec| codec.instead_of_instruction(name) == Some(text.replace('*', rest)))
            };
            assert!(MNEMONICS.iter().any(is_given), "{patterns}: {text}");
        }
    }
}
