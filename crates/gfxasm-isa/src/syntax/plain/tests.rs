//! The short ways give what the general ones give, for every form of every class of processors.

use crate::syntax::{IntegersOnly, Printer, parse_any};
use crate::{Codec, Filler, Instruction, Processor, Target, Wave};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use fastrand::Rng;

const TOKENS: &str = "v0 v1 v255 v[2:3] v[3:4] v[254:255] v[4:6] v[4:7] v[8:15] a1 a[2:3] a[4:7] s0 s5 s101 s[2:3] s[4:7] \
    s[8:15] vcc vcc_lo vcc_hi exec exec_lo exec_hi off 0 1 63 64 -1 -16 0.5 -4.0 0x40 0x41 0x3f800000 0xffffffff 0xABC m0 \
    -v1 |v2| -|v3| sext(v4) -v[2:3] |s[2:3]| -s5 -a1 -vcc |1.0| -|v1 |v1|| sext(v1 sext(-v1) --v1 |v1) - |";
const OFFSETS: &str = "0 1 -1 010 0x10 2047 2048 -2048 -2049 4095 4096 -4096 -4097 65535 65536 8388607 8388608 4+4";

fn codecs() -> impl Iterator<Item = Codec> {
    let classes: BTreeMap<_, _> = Processor::all().map(|processor| (processor.class(), processor)).collect();
    classes.into_values().flat_map(|processor| {
        let targets =
            [Wave::W32, Wave::W64].into_iter().filter_map(move |wave| Target::new(processor).with_wave(wave).ok());
        targets.flat_map(|target| [Codec::strict(target), Codec::llvm(target)])
    })
}

/// The sample with other values in the fields of its operands, and sometimes with one more bit flipped.
fn varied(sample: &Instruction, random: &mut Rng) -> [u8; 20] {
    let mut words = sample.words;
    for slot in sample.layout().operands() {
        let any = random.u32(..);
        let codes =
            [256 | any & 0xfc, 256 | any & 0xfc, any, any & 0x3c, 128 + any % 81, 240 + any % 16, 106, 126, 255];
        words.set(slot.field, codes[random.usize(..codes.len())]);
    }
    if let Some(slot) = super::offset_of(sample.layout()).filter(|_| random.bool()) {
        slot.write(&mut words, random.u32(..) >> random.u32(..32));
    }
    words.0[usize::from(sample.length).min(4)] = [random.u32(..), random.u32(..70), 0x3f80_0000][random.usize(..3)];
    words.0[random.usize(..2)] ^= u32::from(random.u8(..3) == 0) << random.u32(..32);
    core::array::from_fn(|index| words.0[index / 4].to_le_bytes()[index % 4])
}

/// With one word replaced, no suffix, or other blanks.
fn retyped(text: &str, random: &mut Rng) -> String {
    let mut words: Vec<String> = text.split(' ').map(String::from).collect();
    let (at, token) = (random.usize(..words.len()), random.choice(TOKENS.split(' ').collect::<Vec<_>>()).unwrap());
    match random.u8(..9) {
        0 => return text.replace("_e32", "").replace("_e64", ""),
        1 => return text.replacen(", ", [",", " ", " , ", ",  "][random.usize(..4)], 1),
        2 => words.truncate(at.max(1)),
        3 => words[at].push(','),
        4 => words.push(format!("offset:{}", random.choice(OFFSETS.split(' ').collect::<Vec<_>>()).unwrap())),
        _ if at > 0 => words[at] = format!("{token}{}", if words[at].ends_with(',') { "," } else { "" }),
        _ => {}
    }
    words.join(" ")
}

fn general_text(codec: &Codec, instruction: &Instruction) -> (Vec<u8>, bool) {
    let mut text = Vec::new();
    let mut printer = Printer::new(codec, instruction, &mut text);
    printer.with_comments().print();
    let is_marked = printer.marked;
    drop(printer);
    (text, is_marked)
}

fn planned_text(codec: &Codec, bytes: &[u8; 20]) -> Option<(usize, Vec<u8>)> {
    let (printer, bits) = (super::PlainPrinter::new(codec)?, u64::from_le_bytes(*bytes.first_chunk()?));
    let (planned, mut lines) = (printer.plan(bits)?, [[0; _]; 2]);
    let tokens = planned.write_tokens(&mut lines[0]);
    let any = printer.write(&planned, &mut lines[1]).or_else(|| printer.write_branch(&planned, &mut lines[1]));
    let [tokens, any] = [(tokens, lines[0]), (any, lines[1])]
        .map(|(size, line)| size.map(|size| (4 * usize::from(size.words), line[..size.length.into()].to_vec())));
    assert!(tokens.is_none() || tokens == any, "{bytes:02x?}");
    any
}

#[test]
fn plain_instructions_are_the_same_both_ways() {
    let (random, mut printed, mut parsed, mut branches) = (&mut Rng::with_seed(1), 0, 0, 0);
    for mut codec in codecs() {
        codec.dialect = codec.dialect.with_filler(if random.bool() { Filler::Zero } else { Filler::Inline });
        for sample in codec.samples() {
            let (bytes, target) = (varied(&sample, random), codec.target());
            let decoded =
                codec.decode(&bytes).ok().map(|instruction| (instruction, general_text(&codec, &instruction)));
            if let Some(short) = planned_text(&codec, &bytes) {
                let general = decoded.clone().map(|(instruction, text)| (instruction.size(), text));
                assert_eq!(Some((short.0, (short.1, false))), general, "{target}: {bytes:02x?}");
            }
            let Some((instruction, general)) = decoded else { continue };
            let mut text = Vec::new();
            if super::print(&codec, &instruction, &mut text) {
                assert_eq!((text, false), general, "{target}: {bytes:02x?}");
                printed += 1;
            }
            let text = String::from_utf8(general.0).unwrap();
            for text in [retyped(&text, random), retyped(&text, random), text] {
                let branch =
                    codec.parse_plain(text.as_bytes(), text.len()).and_then(|plain| Some((plain, plain.target()?)));
                if let Some((plain, target)) = branch {
                    let general = parse_any(&codec, format!("{}0", &text[..target]).as_bytes(), &mut IntegersOnly);
                    assert_eq!(general.ok().map(|parsed| parsed.instruction), Some(plain.instruction()), "{text}");
                    branches += 1;
                }
                let Some(short) = super::parse(&codec, text.as_bytes(), &mut IntegersOnly) else { continue };
                let general = parse_any(&codec, text.as_bytes(), &mut IntegersOnly);
                assert_eq!(format!("Ok({short:?})"), format!("{general:?}"), "{target}: {text}");
                let followed = format!("{text}{}", ["0, v1", "\n", " offset:4", "]"][random.usize(..4)].repeat(150));
                let in_place =
                    codec.parse_plain(followed.as_bytes(), text.len()).map(|it| (it.instruction(), it.next_free));
                let has_expression = text.contains('+') || text.contains(":010");
                assert!(has_expression || in_place == Some((short.instruction, short.next_free)), "{target}: {text}");
                parsed += 1;
            }
        }
    }
    assert!(printed.min(parsed) > 20_000 && branches > 500, "{printed} printed, {parsed} parsed, {branches} branches");
}
