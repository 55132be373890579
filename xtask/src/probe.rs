//! Finds facts for the tables: which opcodes there are, and what each bit of one means.

use crate::llvm::LlvmMc;
use crate::{Outcome, samples};
use gfxasm_isa::{Codec, IntegersOnly, Target};
use std::collections::BTreeMap;

pub fn opcodes(target: Target, llvm: &LlvmMc) -> Outcome {
    let (codec, codes) = (Codec::strict(target), samples::every_opcode());
    // One example of each of LLVM's mnemonics, or nothing once the tables have agreed on it.
    let mut found = BTreeMap::new();
    for (code, (text, _)) in codes.iter().zip(llvm.disassemble(&codes)?).filter_map(|(code, it)| Some((code, it?))) {
        let ours = codec.decode(code).ok().map(|instruction| instruction.mnemonic());
        let mnemonic = text.split(' ').next().unwrap_or_default().to_owned();
        let is_ours = ours.and_then(|ours| mnemonic.strip_prefix(ours)).is_some_and(is_suffix);
        let example = found.entry(mnemonic).or_insert_with(|| {
            Some(format!("{}  {text}  (the tables: {})", samples::words(&code[..12]), ours.unwrap_or("nothing")))
        });
        example.take_if(|_| is_ours);
    }
    found.values().flatten().for_each(|example| println!("{example}"));
    println!("LLVM has {} mnemonics; {} differ", found.len(), found.values().flatten().count());
    Ok(())
}

fn is_suffix(text: &str) -> bool {
    ["", "_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"].contains(&text)
}

pub fn flip(target: Target, text: &str, llvm: &LlvmMc) -> Outcome {
    let codec = Codec::strict(target);
    let original = match llvm.assemble(&[text.into()])?.pop().flatten() {
        Some((_, bytes)) => bytes,
        None => samples::bytes(&codec.parse(text.as_bytes(), &mut IntegersOnly)?.instruction),
    };
    println!("{}", samples::words(&original));
    let fields = codec.decode(&original).map(|instruction| codec.fields(&instruction)).unwrap_or_default();
    let flipped = |bit: usize| {
        let mut code = original.clone();
        code[bit / 8] ^= 1 << (bit % 8);
        code
    };
    let codes: Vec<_> = (0..8 * original.len()).map(flipped).collect();
    for (bit, (code, theirs)) in codes.iter().zip(llvm.disassemble(&codes)?).enumerate() {
        let field = fields.iter().rfind(|field| usize::from(field.low_bit) <= bit).map_or("", |field| field.name);
        let theirs = theirs.map_or("invalid".into(), |(text, _)| text);
        let ours = codec.decode(code).map_or_else(|error| error.to_string(), |it| samples::text(&codec, &it));
        println!("{bit:3} {field:<12}{theirs}");
        if ours != theirs {
            println!("{:>14}  {ours}", "the tables:");
        }
    }
    Ok(())
}
