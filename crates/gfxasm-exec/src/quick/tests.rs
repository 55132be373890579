//! The short ways equal the general one, and neither depends on the host's floating-point settings.

use std::sync::atomic::AtomicU64;

use fastrand::Rng;
use gfxasm_isa::{Codec, Feature, Instruction, IntegersOnly, Target, Unit, Wave as Width};

use super::host::exchange_float_settings;
use super::words::Host;
use crate::dispatch::group::Group;
use crate::dispatch::worker::Worker;
use crate::lower::Machine;
use crate::memory::buffer::Descriptor;
use crate::memory::{PRIVATE_APERTURE, SCRATCH_WINDOW};
use crate::wave::{Register, Wave, slot, spare};
use crate::{Evaluation, Memory, Settings};

const SIZE: u32 = 1024;
/// The words at which rules change.
const EDGES: [u32; 16] = [
    0,
    1,
    31,
    32,
    0x7f_ffff,
    0x80_0000,
    0x3f7f_ffff,
    0x3f80_0000,
    0x4f00_0000,
    0x4f80_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7f80_0001,
    0x7fc0_0000,
    0x7ff0_0000,
    0x7fff_ffff,
];

fn targets() -> [Target; 6] {
    let wide = Target::parse("gfx1030").unwrap().with_wave(Width::W64).unwrap();
    ["gfx700", "gfx950", "", "gfx1100", "gfx1201", "gfx1250"].map(|name| Target::parse(name).unwrap_or(wide))
}

fn word(random: &mut Rng) -> u32 {
    if random.bool() { random.u32(..) } else { EDGES[random.usize(..16)] ^ random.u32(..2) << 31 }
}

fn random_wave(target: Target, random: &mut Rng) -> Evaluation {
    let mut start = Evaluation::new(target);
    start.wave.scalars[..usize::from(slot::EXEC)].fill_with(|| word(random));
    start.wave.vectors.iter_mut().for_each(|register| register.lanes_mut().fill_with(|| word(random)));
    start
}

/// All that one instruction can change, or its fault.
#[derive(PartialEq)]
struct State(Vec<u32>, Vec<Register>, Vec<u32>, Vec<u32>, Vec<u8>);

/// A buffer comes first in memory, so its address is known.
fn after(machine: Machine, wave: &Wave, instruction: &Instruction) -> Result<State, String> {
    let code: Vec<u8> = instruction.words().iter().flat_map(|word| word.to_le_bytes()).collect();
    let (mut memory, size) = (Memory::default(), code.len() as u64);
    let buffer = memory.allocate("a buffer", SIZE.into()).unwrap();
    let mut bytes = Vec::from_iter((0..SIZE).map(|at| (at * 37 + at / 256) as u8));
    buffer.write(0, &bytes);
    let image = memory.allocate_with(String::new(), size, |image| image.code = Vec::from_iter(Some(0..size))).unwrap();
    image.write(0, &code);
    let mut group = Group { waves: vec![Wave { pc: image.address(), ..wave.clone() }], ..Group::default() };
    group.lds.reset(SIZE, 0);
    (0..).zip(&mut group.lds.words).for_each(|(index, word)| *word = 0x0101_0303u32.wrapping_mul(index));
    group.barriers.reset(1, 0);
    let steps = AtomicU64::new(2);
    let mut worker = Worker::new(Machine { end: Some(image.address() + size), ..machine }, &memory, &steps, 0);
    worker.turn(&mut group, 0, 1).map_err(|fault| fault.message)?;
    let mut wave = group.waves.remove(0);
    wave.scratch.reach(wave.scratch.size as usize / 4);
    buffer.read(0, &mut bytes);
    let (scalars, vectors) =
        (wave.scalars[..=usize::from(slot::SCC)].to_vec(), wave.vectors.split_off(spare::COUNT.into()));
    Ok(State(scalars, vectors, group.lds.words, wave.scratch.words, bytes))
}

/// Gives whether the instruction ran.
fn assert_both_ways_agree(start: &Evaluation, instruction: &Instruction) -> bool {
    let on = |host| after(Machine { host, ..start.machine }, &start.wave, instruction);
    let mut text = Vec::new();
    start.machine.codec.print(instruction, &mut text);
    let general = on(None);
    for host in Host::all() {
        assert!(on(Some(host)) == general, "{host:?}, {}: {}", start.machine.codec.target(), text.escape_ascii());
    }
    general.is_ok()
}

/// The same instruction with other operands and, now and then, modifiers.
fn varied(codec: &Codec, sample: &Instruction, random: &mut Rng) -> Instruction {
    let mut instruction = *sample;
    for _ in 0..random.usize(4..24) {
        let mut bytes: Vec<u8> = instruction.words().iter().flat_map(|word| word.to_le_bytes()).collect();
        let at = random.usize(..bytes.len());
        bytes[at] ^= 1 << random.u8(..8);
        bytes.extend(word(random).to_le_bytes());
        instruction = codec.decode(&bytes).ok().filter(|it| it.mnemonic() == sample.mnemonic()).unwrap_or(instruction);
    }
    instruction
}

#[test]
fn arithmetic_is_the_same_both_ways() {
    let random = &mut Rng::with_seed(1);
    for target in targets() {
        let (mut start, mut ran) = (random_wave(target, random), 0);
        let (codec, mode) = (start.machine.codec, start.wave.mode);
        for sample in codec.samples().iter().filter(|it| matches!(Unit::of(it), Unit::Scalar | Unit::Vector)) {
            for _ in 0..6 {
                start.wave.set_mask(slot::EXEC, if random.bool() { u64::MAX } else { random.u64(..) });
                start.wave.set_scalar(slot::SCC, random.u32(..2));
                start.wave.mode = mode ^ [0, 0, 0x30, random.u32(..0x100)][random.usize(..4)];
                ran += usize::from(assert_both_ways_agree(&start, &varied(&codec, sample, random)));
            }
        }
        assert!(ran > 1000, "{target}: {ran}");
    }
}

/// These have cases that only some exponents, or equal sources, reach.
#[test]
fn floats_of_every_size_are_the_same_both_ways() {
    let (random, target) = (&mut Rng::with_seed(3), Target::parse("gfx906").unwrap());
    let lines = "v_div_scale_f32 v8, vcc, v2, v2, v4; v_div_scale_f32 v8, vcc, v4, v2, v4; v_div_fmas_f32 v8, v0, v2, v4; \
        v_div_scale_f64 v[8:9], vcc, v[2:3], v[2:3], v[4:5]; v_div_scale_f64 v[8:9], vcc, v[4:5], v[2:3], v[4:5]; \
        v_div_fixup_f32 v8, v0, v2, v4; v_div_fixup_f64 v[8:9], v[0:1], v[2:3], v[4:5]; v_ldexp_f32 v8, v0, v6; \
        v_ldexp_f64 v[8:9], v[0:1], v6; v_cmp_class_f64 vcc, v[0:1], v7; v_cvt_f32_f64 v8, v[0:1]; v_cvt_f16_f32 v8, v0; \
        v_rcp_f32 v8, v0; v_exp_f32 v8, v0; v_pk_fma_f16 v8, v0, v2, v4; v_pk_add_f16 v8, v0, v2; v_pk_mul_f16 v8, v0, v2; \
        v_dot2_f32_f16 v8, v0, v2, v4; v_fma_mixlo_f16 v8, v0, v2, v4 op_sel_hi:[1,0,1]; v_perm_b32 v8, v0, v2, v7";
    let mut start = Evaluation::new(target);
    for line in lines.split("; ").cycle().take(4000) {
        let near = random.u32(..);
        for (number, lane) in (0..8).flat_map(|number| (0..64).map(move |lane| (number, lane))) {
            let value = match (number, random.u8(..4)) {
                (6, _) => random.i32(-1100..1100) as u32 >> (3 * random.u32(..2)),
                (7, _) => random.u32(..) & 0x0f0f_0fff,
                (_, 0) => word(random),
                (_, 1) => 0,
                (_, 2) => random.u32(..) & random.u32(..) & 0xffe0_ffe0,
                _ => near ^ random.u32(..) & 0x87ff_87ff,
            };
            start.wave.set_lane(spare::COUNT + number, lane, value);
        }
        start.wave.set_mask(slot::VCC, random.u64(..));
        let parsed = start.machine.codec.parse(line.as_bytes(), &mut IntegersOnly);
        assert!(assert_both_ways_agree(&start, &parsed.unwrap_or_else(|error| panic!("{line}: {error}")).instruction));
    }
}

#[test]
fn loads_and_stores_are_the_same_both_ways() {
    let random = &mut Rng::with_seed(2);
    let base = Memory::default().allocate("", 0).unwrap().address();
    for target in ["gfx950", "gfx1100", "gfx1250"].map(|name| Target::parse(name).unwrap()) {
        let (mut start, mut lines, mut ran) = (random_wave(target, random), Vec::new(), 0);
        let is_old = !target.processor().has(Feature::Gfx11);
        for (load, store, old_load, old_store, data) in [
            ("i8", "b8", "sbyte", "byte", "v8"),
            ("u16", "b16", "ushort", "short", "v8"),
            ("b32", "b32", "dword", "dword", "v2"),
            ("b64", "b64", "dwordx2", "dwordx2", "v[0:1]"),
            ("b128", "b128", "dwordx4", "dwordx4", "v[8:11]"),
        ] {
            let (read, write) = if is_old { ("read", "write") } else { ("load", "store") };
            lines.extend([format!("ds_{read}_{load} {data}, v2 offset:16"), format!("ds_{write}_{store} v2, {data}")]);
            let (load, store) = if is_old { (old_load, old_store) } else { (load, store) };
            lines.extend([
                format!("global_load_{load} {data}, v[0:1], off offset:16"),
                format!("global_load_{load} {data}, v2, s[0:1]"),
                format!("global_store_{store} v2, {data}, s[0:1] offset:16"),
                format!("flat_store_{store} v[0:1], {data}"),
                format!("buffer_load_{load} {data}, v2, s[0:3], s4 offen offset:16"),
                format!("buffer_store_{store} {data}, v2, s[0:3], s4 offen"),
                format!("scratch_load_{load} {data}, off, s4 offset:16"),
                format!("scratch_store_{store} off, {data}, s4"),
            ]);
        }
        let halves = match is_old {
            true => ["ds_read_i8_d16_hi", "ds_write_b8_d16_hi", "global_load_sbyte_d16", "global_store_short_d16_hi"],
            false => ["ds_load_u16_d16", "ds_store_b16_d16_hi", "global_load_d16_hi_i8", "global_store_d16_hi_b8"],
        };
        let operands = ["v8, v2", "v2, v8", "v8, v2, s[0:1]", "v2, v8, s[0:1]"];
        lines.extend(halves.iter().zip(operands).map(|(mnemonic, operands)| format!("{mnemonic} {operands}")));
        (start.wave.scratch.address, start.wave.scratch.size) = (SCRATCH_WINDOW.start, 64 * 64);
        start.wave.set_pair(slot::FLAT_SCRATCH, SCRATCH_WINDOW.start);
        for line in lines.iter().cycle().take(20 * lines.len()) {
            let (wave, records) = (&mut start.wave, random.u32(SIZE / 2..SIZE));
            let is_long = target.processor().has(Feature::Gfx1250);
            wave.set_pair(0, base | if is_long { u64::from(records) << 57 } else { 0 });
            wave.set_pair(2, if is_long { u64::from(records >> 7) } else { u64::from(records) | 0x3102_4fac << 32 });
            wave.set_scalar(4, [0, 16, 2, 48][random.usize(..4)]);
            wave.set_mask(slot::EXEC, if random.bool() { u64::MAX } else { random.u64(..) });
            let (pattern, step) = (random.u8(..5), 1 << random.u8(..5));
            for lane in 0..wave.lanes() {
                let offset = match pattern {
                    0 => lane as u32 * step % (SIZE - 64),
                    1 => lane as u32 / 16 * 8 * step,
                    4 => SIZE - 128 - 4 * step + 4 * lane as u32 % 128,
                    2 => random.u32(..SIZE - 64) / step * step,
                    _ => random.u32(..SIZE + 8) / step * step,
                };
                let words = [base as u32 + offset, (base >> 32) as u32, offset];
                (spare::COUNT..).zip(words).for_each(|(register, word)| wave.set_lane(register, lane, word));
            }
            let parsed = start.machine.codec.parse(line.as_bytes(), &mut IntegersOnly);
            let instruction = parsed.unwrap_or_else(|error| panic!("{line}: {error}")).instruction;
            ran += usize::from(assert_both_ways_agree(&start, &instruction));
        }
        assert!(ran > 10 * lines.len(), "{target}: {ran}");
    }
}

#[test]
fn scratch_is_the_same_both_ways() {
    let random = &mut Rng::with_seed(4);
    let wide = Target::parse("gfx1030").unwrap().with_wave(Width::W64).unwrap();
    for target in ["gfx803", "gfx90a", "gfx1030", ""].map(|name| Target::parse(name).unwrap_or(wide)) {
        let (mut start, mut lines, mut ran) = (random_wave(target, random), Vec::new(), 0);
        let has_scratch = target.processor().has(Feature::Gfx9);
        let mut kinds = vec![("sbyte", "byte", "v8"), ("ushort", "short", "v8"), ("dword", "dword", "v2")];
        kinds.push(("dwordx4", "dwordx4", "v[8:11]"));
        kinds.extend(has_scratch.then_some(("ubyte_d16_hi", "byte_d16_hi", "v8")));
        for (load, store, data) in kinds {
            for place in ["off, s[0:3], s4 offset:16", "v0, s[0:3], s4 offen offset:4"] {
                lines.extend([
                    format!("buffer_load_{load} {data}, {place}"),
                    format!("buffer_store_{store} {data}, {place}"),
                ]);
            }
            lines.extend([format!("flat_load_{load} {data}, v[0:1]"), format!("flat_store_{store} v[0:1], {data}")]);
            lines.extend(has_scratch.then(|| format!("scratch_load_{load} {data}, v0, off offset:8")));
            lines.extend(has_scratch.then(|| format!("scratch_store_{store} v0, {data}, off")));
        }
        let (wave, lanes) = (&mut start.wave, target.wave().lanes());
        (wave.scratch.address, wave.scratch.size) = (SCRATCH_WINDOW.start, 64 * u64::from(lanes));
        wave.scratch.words = (0..8 * lanes).map(|_| random.u32(..)).collect();
        wave.set_pair(slot::FLAT_SCRATCH, if has_scratch { SCRATCH_WINDOW.start } else { 0 });
        (0..)
            .zip(Descriptor::of_scratch(target.processor(), target.wave()))
            .for_each(|(at, word)| wave.set_scalar(at, word));
        for line in lines.iter().cycle().take(30 * lines.len()) {
            let (wave, step, shared) = (&mut start.wave, 1 << random.u8(..3), random.u32(..72));
            wave.set_scalar(4, [0, 0, 8 * lanes, 4, 64 * lanes][random.usize(..5)]);
            wave.set_mask(slot::EXEC, if random.bool() { u64::MAX } else { random.u64(..) });
            let pattern = random.u8(..8);
            for lane in 0..wave.lanes() {
                let offset = [shared, random.u32(..40), random.u32(..66), -4i32 as u32][usize::from(pattern / 2)];
                wave.set_lane(spare::COUNT, lane, offset / step * step);
                wave.set_lane(spare::COUNT + 1, lane, (PRIVATE_APERTURE >> 32) as u32);
            }
            let parsed = start.machine.codec.parse(line.as_bytes(), &mut IntegersOnly);
            let instruction = parsed.unwrap_or_else(|error| panic!("{line}: {error}")).instruction;
            ran += usize::from(assert_both_ways_agree(&start, &instruction));
        }
        assert!(ran > 10 * lines.len(), "{target}: {ran}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_hosts_settings_change_no_result_and_are_restored() {
    const FLUSH_AND_ROUND_UP: u64 = 0x1f80 | 0x8040 | 0x4000;
    let mut start = Evaluation::new(Target::parse("gfx942").unwrap());
    start.set("v2=0x00400000,1.0").unwrap();
    start.set("v3=0x00100000,0x33000000").unwrap();
    let before = exchange_float_settings(FLUSH_AND_ROUND_UP);
    let done = start.run(&[0x02, 0x07, 0x02, 0x02], &Settings::default()); // v_add_f32 v1, v2, v3
    assert_eq!(exchange_float_settings(before) & !0x3f, FLUSH_AND_ROUND_UP);
    assert_eq!(done.unwrap().registers[0].values[..2], [0x0050_0000, 0x3f80_0000]);
}
