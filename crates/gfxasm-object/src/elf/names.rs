//! The names of ELF's numbers, without their prefixes.

/// A table of numbers and their names.
#[derive(Clone, Copy, Debug)]
pub struct Names(&'static [(u64, &'static str)]);

impl Names {
    /// The name of a number.
    pub fn name(self, number: impl Into<u64>) -> Option<&'static str> {
        let number = number.into();
        self.0.iter().find(|entry| entry.0 == number).map(|entry| entry.1)
    }

    /// The number of a name, in any letter case.
    pub fn number(self, name: &[u8]) -> Option<u64> {
        self.0.iter().find(|entry| entry.1.as_bytes().eq_ignore_ascii_case(name)).map(|entry| entry.0)
    }

    /// `SHT_*`.
    #[rustfmt::skip]
    pub const SECTIONS: Names = Names(&[
        (0, "NULL"), (1, "PROGBITS"), (2, "SYMTAB"), (3, "STRTAB"), (4, "RELA"), (5, "HASH"), (6, "DYNAMIC"),
        (7, "NOTE"), (8, "NOBITS"), (9, "REL"), (10, "SHLIB"), (11, "DYNSYM"), (14, "INIT_ARRAY"), (15, "FINI_ARRAY"),
        (16, "PREINIT_ARRAY"), (17, "GROUP"), (18, "SYMTAB_SHNDX"), (19, "RELR"), (0x6fff_4c01, "LLVM_LINKER_OPTIONS"),
        (0x6fff_4c03, "LLVM_ADDRSIG"), (0x6fff_4c04, "LLVM_DEPENDENT_LIBRARIES"),
        (0x6fff_4c09, "LLVM_CALL_GRAPH_PROFILE"), (0x6fff_4c0b, "LLVM_OFFLOADING"), (0x6fff_4c0c, "LLVM_LTO"),
        (0x6fff_fff6, "GNU_HASH"), (0x6fff_fffd, "GNU_verdef"), (0x6fff_fffe, "GNU_verneed"),
        (0x6fff_ffff, "GNU_versym"),
    ]);

    /// `PT_*`.
    #[rustfmt::skip]
    pub const SEGMENTS: Names = Names(&[
        (0, "NULL"), (1, "LOAD"), (2, "DYNAMIC"), (3, "INTERP"), (4, "NOTE"), (5, "SHLIB"), (6, "PHDR"), (7, "TLS"),
        (0x6474_e550, "GNU_EH_FRAME"), (0x6474_e551, "GNU_STACK"), (0x6474_e552, "GNU_RELRO"),
        (0x6474_e553, "GNU_PROPERTY"),
    ]);

    /// `DT_*`.
    #[rustfmt::skip]
    pub const DYNAMIC_TAGS: Names = Names(&[
        (0, "NULL"), (1, "NEEDED"), (2, "PLTRELSZ"), (3, "PLTGOT"), (4, "HASH"), (5, "STRTAB"), (6, "SYMTAB"),
        (7, "RELA"), (8, "RELASZ"), (9, "RELAENT"), (10, "STRSZ"), (11, "SYMENT"), (12, "INIT"), (13, "FINI"),
        (14, "SONAME"), (15, "RPATH"), (16, "SYMBOLIC"), (17, "REL"), (18, "RELSZ"), (19, "RELENT"), (20, "PLTREL"),
        (21, "DEBUG"), (22, "TEXTREL"), (23, "JMPREL"), (24, "BIND_NOW"), (25, "INIT_ARRAY"), (26, "FINI_ARRAY"),
        (27, "INIT_ARRAYSZ"), (28, "FINI_ARRAYSZ"), (29, "RUNPATH"), (30, "FLAGS"), (0x6fff_fef5, "GNU_HASH"),
        (0x6fff_fff0, "VERSYM"), (0x6fff_fff9, "RELACOUNT"), (0x6fff_fffa, "RELCOUNT"), (0x6fff_fffb, "FLAGS_1"),
        (0x6fff_fffc, "VERDEF"), (0x6fff_fffd, "VERDEFNUM"), (0x6fff_fffe, "VERNEED"), (0x6fff_ffff, "VERNEEDNUM"),
    ]);
}
