//! How the two layouts name a value. A pair is llvm-readobj's name, then llvm-readelf's.

use gfxasm_isa::Processor;
use gfxasm_object::elf::{Header, is_string_tag};

use crate::elf_input::{Input, lookup};

pub type Table<N> = &'static [(N, (&'static str, &'static str))];

pub const OS_ABIS: Table<u8> = &[
    (0, ("SystemV", "UNIX - System V")),
    (3, ("GNU/Linux", "UNIX - GNU")),
    (64, ("AMDGPU_HSA", "AMDGPU - HSA")),
    (65, ("AMDGPU_PAL", "AMDGPU - PAL")),
    (66, ("AMDGPU_MESA3D", "AMDGPU - MESA3D")),
];

pub const FILE_KINDS: Table<u16> = &[
    (0, ("None", "NONE (none)")),
    (1, ("Relocatable", "REL (Relocatable file)")),
    (2, ("Executable", "EXEC (Executable file)")),
    (3, ("SharedObject", "DYN (Shared object file)")),
    (4, ("Core", "CORE (Core file)")),
];

pub const BINDINGS: Table<u8> =
    &[(0, ("Local", "LOCAL")), (1, ("Global", "GLOBAL")), (2, ("Weak", "WEAK")), (10, ("Unique", "UNIQUE"))];

pub const SYMBOL_KINDS: Table<u8> = &[
    (0, ("None", "NOTYPE")),
    (1, ("Object", "OBJECT")),
    (2, ("Function", "FUNC")),
    (3, ("Section", "SECTION")),
    (4, ("File", "FILE")),
    (5, ("Common", "COMMON")),
    (6, ("TLS", "TLS")),
    (10, ("AMDGPU_HSA_KERNEL", "AMDGPU_HSA_KERNEL")),
];

pub const VISIBILITIES: [&str; 4] = ["DEFAULT", "INTERNAL", "HIDDEN", "PROTECTED"];

pub const SECTION_FLAGS: Table<u64> = &[
    (0x1, ("SHF_WRITE", "W")),
    (0x2, ("SHF_ALLOC", "A")),
    (0x4, ("SHF_EXECINSTR", "X")),
    (0x10, ("SHF_MERGE", "M")),
    (0x20, ("SHF_STRINGS", "S")),
    (0x40, ("SHF_INFO_LINK", "I")),
    (0x80, ("SHF_LINK_ORDER", "L")),
    (0x100, ("SHF_OS_NONCONFORMING", "O")),
    (0x200, ("SHF_GROUP", "G")),
    (0x400, ("SHF_TLS", "T")),
    (0x800, ("SHF_COMPRESSED", "C")),
    (0x8000_0000, ("SHF_EXCLUDE", "E")),
    (0x20_0000, ("SHF_GNU_RETAIN", "R")),
];

/// The parts of `e_flags`, each with both of its names and its bits. `None` for an ABI version that is not known.
pub fn machine_flags(header: &Header) -> Option<Vec<(String, String, u32)>> {
    let flags = header.flags;
    let mut parts = Vec::new();
    if header.abi_version > 4 {
        return None;
    }
    if let Some(name) = Processor::from_elf_machine(flags as u8).map(Processor::name) {
        parts.push((format!("MACH_AMDGCN_{}", name.to_uppercase().replace('-', "_")), name.to_owned(), flags & 0xff));
    }
    for (name, old_bit, shift) in [("xnack", 0x100, 8), ("sramecc", 0x200, 10)] {
        let (bits, (state, sign)) = match header.abi_version {
            0 | 1 => (flags & old_bit, ("V3", "")),
            _ => (
                flags & 3 << shift,
                [("", ""), ("ANY_V4", ""), ("OFF_V4", "-"), ("ON_V4", "+")][(flags >> shift & 3) as usize],
            ),
        };
        if bits != 0 {
            parts.push((format!("FEATURE_{}_{state}", name.to_uppercase()), format!("{name}{sign}"), bits));
        }
    }
    if let (4, version @ 1..) = (header.abi_version, flags >> 24) {
        parts.push((format!("GENERIC_VERSION_V{version}"), format!("generic_v{version}"), version << 24));
    }
    Some(parts)
}

/// The value of a dynamic entry. `hex` spells a plain number.
pub fn dynamic_value(input: &Input, tag: u64, value: u64, hex: fn(u64) -> String) -> String {
    let set_bits = |names: &str| {
        names
            .split(' ')
            .enumerate()
            .filter(|(bit, _)| value >> bit & 1 == 1)
            .map(|(_, name)| format!("{name} "))
            .collect()
    };
    match tag {
        _ if is_string_tag(tag) => {
            let what = lookup(&[(1, "Shared library"), (14, "Library soname"), (15, "Library rpath")], tag);
            format!("{}: [{}]", what.unwrap_or("Library runpath"), input.dynamic_string(value))
        }
        2 | 8..=11 | 18 | 19 | 27 | 28 => format!("{value} (bytes)"),
        0x6fff_fff9 | 0x6fff_fffa | 0x6fff_fffd | 0x6fff_ffff => value.to_string(),
        20 => if value == 7 { "RELA" } else { "REL" }.to_owned(),
        30 => set_bits("ORIGIN SYMBOLIC TEXTREL BIND_NOW STATIC_TLS"),
        0x6fff_fffb => set_bits("NOW GLOBAL GROUP NODELETE LOADFLTR INITFIRST NOOPEN ORIGIN"),
        _ => hex(value),
    }
}
