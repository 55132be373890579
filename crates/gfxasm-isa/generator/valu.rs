//! The `valu(RESULT,SOURCES...)` shape: derives an operation's e32, e64, SDWA and DPP forms from its types.

use crate::class::Class;
use crate::rows::Operation;
use crate::source::{self, Line};

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    E32,
    E64,
    Sdwa,
    Dpp,
    /// Has no bits for `neg` or `abs`.
    Dpp8,
    E64Dpp,
}
use Encoding::{Dpp, Dpp8, E32, E64, E64Dpp, Sdwa};

/// A type, or `mask`, `exec`, `none` or `k`, with the options that follow it after colons.
struct Operand<'a> {
    ty: &'a str,
    options: Vec<&'a str>,
}

impl Operand<'_> {
    fn has(&self, option: &str) -> bool {
        self.options.contains(&option)
    }

    fn is_float(&self) -> bool {
        let name = self.ty.trim_start_matches("pk").trim_start_matches('b');
        (name.starts_with('f') || name == "splat") && !self.has("int")
    }

    fn is_wide(&self) -> bool {
        self.ty.ends_with("64") || self.ty == "pkf32" || self.options.iter().any(|n| source::try_number(n).is_some())
    }

    fn is_mask(&self) -> bool {
        matches!(self.ty, "mask" | "exec")
    }

    /// The options that the slot itself reads.
    fn passed_on(&self) -> String {
        let own = ["plain", "sext", "whole", "half", "vector", "scalar", "int", "unselected"];
        self.options.iter().filter(|option| !own.contains(option)).fold(self.ty.into(), |all, next| all + "," + next)
    }
}

struct Valu<'a> {
    class: Class<'a>,
    line: &'a Line,
    operation: &'a Operation<'a>,
    result: Operand<'a>,
    carry_out: bool,
    sources: Vec<Operand<'a>>,
}

/// The words of the forms, as a shape would give them.
pub fn forms(class: Class, line: &Line, operation: &Operation) -> String {
    let arguments = source::call(operation.shape).1;
    let (result, carry_out) = arguments[0].strip_suffix("+mask").map_or((arguments[0], false), |rest| (rest, true));
    let sources = arguments[1..].iter().map(|text| operand(text)).collect();
    Valu { class, line, operation, result: operand(result), carry_out, sources }.forms().join(" | ")
}

fn operand(text: &str) -> Operand<'_> {
    let mut parts = text.split(':');
    Operand { ty: parts.next().unwrap_or_default(), options: parts.collect() }
}

impl Valu<'_> {
    fn on(&self, condition: &str) -> bool {
        self.class.meets(self.line, condition)
    }

    fn flag(&self, flag: &str) -> bool {
        self.operation.flags.contains(&flag)
    }

    fn is_short(&self) -> bool {
        self.operation.format != "VOP3"
    }

    fn is_compare(&self) -> bool {
        self.operation.format == "VOPC"
    }

    fn has_long_form(&self) -> bool {
        !self.flag("-e64") && !self.sources.iter().any(|source| source.ty == "k")
    }

    fn is_wide(&self) -> bool {
        self.sources.iter().chain([&self.result]).any(Operand::is_wide)
    }

    fn has_halves(&self, operand: &Operand) -> bool {
        self.on("gfx11")
            && !operand.has("whole")
            && (matches!(operand.ty, "f16" | "bf16" | "i16") || operand.has("half"))
    }

    fn forms(&self) -> Vec<String> {
        let (short, long) = (self.is_short(), self.has_long_form());
        let mut forms = Vec::new();
        forms.extend(short.then(|| self.form(E32)));
        forms.extend(long.then(|| self.form(E64)));
        let extensible = |name: &str| self.flag(name) || long && !self.flag(&format!("-{name}"));
        if short && self.on("gfx8..gfx11") && extensible("sdwa") && (!self.is_wide() || self.flag("sdwa")) {
            forms.push(self.form(Sdwa));
        }
        let narrow = !self.is_wide() || self.flag("dpp");
        if extensible("dpp") && self.on("gfx8") && (narrow || self.on("dpp64")) {
            let short = short && (self.on("gfx11") || !self.is_compare());
            for (encoding, _) in [(Dpp, short), (E64Dpp, long && self.on("gfx11"))].into_iter().filter(|pair| pair.1) {
                let form = self.form(encoding);
                forms.push(format!("{form} @dpp16({})", if narrow { "" } else { "broadcast_only" }));
                if narrow && self.on("gfx10") {
                    let form = self.form(if encoding == Dpp { Dpp8 } else { encoding });
                    forms.extend([format!("{form} @dpp8(233,0)"), format!("{form} @dpp8(234,1)")]);
                }
            }
        }
        forms
    }

    fn form(&self, encoding: Encoding) -> String {
        let mut words = vec![self.heading(encoding), self.result(encoding)];
        let mut index = 0;
        for source in &self.sources {
            words.push(self.source(encoding, source, index));
            index += usize::from(source.ty != "k");
        }
        words.extend((self.result.ty == "exec").then(|| "writes=exec".into()));
        words.push(";".into());
        match encoding {
            E32 | Dpp | Dpp8 => {}
            E64 | E64Dpp => words.extend(self.long_modifiers(encoding)),
            Sdwa => words.extend(self.sdwa_modifiers()),
        }
        words.join(" ")
    }

    fn heading(&self, encoding: Encoding) -> String {
        let operandless = self.result.ty == "none" || self.flag("-suffix");
        let (name, suffixed) = match encoding {
            E32 => ("e32", self.has_long_form()),
            E64 => (if self.flag("-e64_suffix") { "e32" } else { "e64" }, self.is_short()),
            Sdwa => ("sdwa", !self.is_compare() || self.on("gfx9")),
            Dpp | Dpp8 => ("dpp", !self.is_compare()),
            E64Dpp => ("e64_dpp", true),
        };
        let suffix = match (suffixed, operandless) {
            (true, false) => "always",
            (true, true) if self.flag("-suffix") && !matches!(encoding, E32 | E64) => "always",
            (true, true) if encoding != E32 => "strict",
            _ => "never",
        };
        let format = match encoding {
            E64 | E64Dpp if self.carry_out => "format=VOP3SD",
            E64 | E64Dpp => "format=VOP3",
            Sdwa if self.is_compare() && self.on("gfx9") => "extension=SDWA_SDST src0==249",
            Sdwa => "extension=SDWA src0==249",
            E32 | Dpp | Dpp8 => "",
        };
        let selects = self.flag("op_sel") || self.flag("op_sel4");
        let has_signs = selects || self.sources.iter().any(|source| source.is_float() || self.has_halves(source));
        let for_llvm =
            [(selects, "+llvm_selects"), (has_signs, "+llvm_signs")].map(|(has, name)| if has { name } else { "" });
        format!("encoding={name} suffix={suffix} {format} +valu {}", for_llvm.join(" "))
    }

    /// `vcc` as the short encodings name it. Some let the text leave it out.
    fn vcc(&self, encoding: Encoding, written: bool) -> String {
        let carry_in = self.sources.iter().any(Operand::is_mask);
        let optional = match encoding {
            _ if self.is_compare() => encoding != Sdwa,
            E32 => self.on("gfx10") || !self.carry_out || self.on("gfx9") && !carry_in,
            _ => self.on("gfx10"),
        };
        let optional = if optional { "optional" } else { "" };
        if written { format!("-=vcc({optional},write)") } else { format!("-=vcc({optional}) +reads_vcc") }
    }

    fn result(&self, encoding: Encoding) -> String {
        let (result, long) = (&self.result, matches!(encoding, E64 | E64Dpp));
        let main = match result.ty {
            "none" => String::new(),
            "exec" if self.on("gfx10") => if long { "vdst:=126 +llvm_exec" } else { "" }.into(),
            "mask" | "exec" if long => "vdst=sgpr(1/2,mask,write)".into(),
            "mask" | "exec" if encoding == Sdwa && self.on("gfx9") => "sdst=sgpr(1/2,mask,write,vcc_unless=sd)".into(),
            "mask" | "exec" => self.vcc(encoding, true),
            _ if result.has("scalar") => format!("vdst=sgpr({},write)", result.passed_on()),
            _ if self.has_halves(result) => {
                format!("vdst=vgpr({},write,{})", result.passed_on(), if long { "half=opsel.3" } else { "packed_half" })
            }
            _ => format!("vdst=vgpr({},write)", result.passed_on()),
        };
        match (self.carry_out, long) {
            (false, _) => main,
            (true, true) => main + " sdst=sgpr(1/2,mask,write)",
            (true, false) => format!("{main} {}", self.vcc(encoding, true)),
        }
    }

    fn source(&self, encoding: Encoding, source: &Operand, index: usize) -> String {
        let long = matches!(encoding, E64 | E64Dpp);
        match source.ty {
            "k" => return format!("-=constant({})", self.result.ty),
            "mask" if long => return format!("src{index}=sgpr(1/2,mask)"),
            "mask" => return self.vcc(encoding, false),
            _ => {}
        }
        let free = if source.has("scalar") { "ssrc" } else { "src" };
        let (field, kind, extra) = match (encoding, index) {
            (Sdwa | Dpp | Dpp8 | E64Dpp, 0) | (Sdwa, _) => {
                let scalar = encoding == Sdwa && self.on("gfx9") && !source.has("vector");
                let extra = if scalar { format!("-literal,scalar=s{index}") } else { String::new() };
                (format!("vsrc{index}"), if scalar { "src" } else { "vgpr" }, extra)
            }
            (E32 | Dpp | Dpp8, 1) => {
                ("vsrc1".into(), if source.has("scalar") { free } else { "vgpr" }, "-literal".into())
            }
            _ if source.has("vector") => (format!("src{index}"), "vgpr", String::new()),
            (E32, _) => ("src0".into(), free, "[gfx1250]literal64".into()),
            (E64Dpp, 1) => ("src1".into(), free, "@dpp_source1".into()),
            (E64Dpp, _) => ("src2".into(), free, "-literal".into()),
            _ => (format!("src{index}"), free, String::new()),
        };
        let half = match self.has_halves(source) {
            true if long => format!("half=opsel.{index}"),
            true => "packed_half".into(),
            false => String::new(),
        };
        format!(
            "{field}={kind}({},{extra},{half},{})",
            source.passed_on(),
            self.source_modifiers(encoding, source, index)
        )
    }

    fn source_modifiers(&self, encoding: Encoding, source: &Operand, index: usize) -> String {
        let float = source.is_float() && !source.has("plain");
        let any_float = self.sources.iter().any(Operand::is_float);
        match encoding {
            E32 if float => "folds".into(),
            E64 | E64Dpp if float && self.carry_out => format!("neg=neg.{index},folds"),
            E64 | E64Dpp if float => format!("@negated({index})"),
            E64 | E64Dpp if source.has("sext") => format!("sext=neg.{index}"),
            Sdwa | Dpp if float => format!("neg=src{index}_neg,abs=src{index}_abs"),
            Sdwa if !source.has("plain") => format!("sext=src{index}_sext"),
            Dpp if !self.is_compare() && (any_float || self.has_halves(source) || self.has_halves(&self.result)) => {
                format!("sext=src{index}_neg")
            }
            _ => String::new(),
        }
    }

    fn long_modifiers(&self, encoding: Encoding) -> Vec<String> {
        let float = self.result.is_float() && !self.result.has("plain");
        let (mut words, mut select) = (Vec::new(), String::new());
        let has_halves = self.sources.iter().chain([&self.result]).any(|operand| self.has_halves(operand));
        if self.flag("op_sel") || self.flag("op_sel4") || has_halves && !self.sources.iter().any(Operand::is_mask) {
            let inputs = self.sources.iter().filter(|source| !source.is_mask()).count();
            let inputs = if self.flag("op_sel4") { 3 } else { inputs };
            let taken = |index| self.flag("byte_source") && index < 2 || self.flag("byte_result") && index > 1;
            let item = |index: usize| match self.sources.get(index) {
                Some(source) if source.has("unselected") => "0".into(),
                _ if taken(index) => "_".into(),
                _ => format!("opsel.{index}"),
            };
            let mut items: Vec<_> = (0..inputs).map(item).collect();
            items.extend(self.flag("+accumulates").then(|| item(3)));
            items.push(if self.result.is_mask() { "_".into() } else { item(3) });
            items.truncate(
                items.len() - usize::from(self.result.ty == "exec" || self.is_compare() && encoding == E64Dpp),
            );
            let only = if self.flag("op_sel") || self.flag("op_sel4") { "" } else { "with_halves" };
            select = format!("-=list(word=op_sel,items={},{only})", items.join("+"));
        }
        for (flag, word) in [
            ("bitop3", "neg=truth_table(word=bitop3,uses=abs+omod,spread)"),
            ("scale_sel", "opsel=number(word=scale_sel)"),
            ("lane_select", "-=list(word=op_sel,items=opsel.0+opsel.1+0+0,shown=2)"),
            ("lane_controls", "opsel.1=bound_control(word=bound_ctrl) opsel.0=number(word=fi,wraps)"),
        ] {
            words.extend(self.flag(flag).then(|| word.into()));
        }
        words.push(select);
        words.extend(self.flag("byte_source").then(|| "opsel.1=number(word=byte_sel,high=opsel.0)".into()));
        words.extend(self.flag("byte_result").then(|| "opsel.3:2=number(word=byte_sel)".into()));
        let clamp = if self.carry_out && !self.on("gfx8") { "-=flag(word=clamp)" } else { "@clamp" };
        words.extend((float || self.flag("clamp") && self.on("gfx8")).then(|| clamp.into()));
        words.extend((float || self.flag("omod")).then(|| "@omod".into()));
        words
    }

    fn sdwa_modifiers(&self) -> Vec<String> {
        let select = |name: &str| format!("{name}_sel=named(set=select,numeric,always,default=6)");
        let mut words = Vec::new();
        if self.result.ty == "none" {
            return words;
        }
        words.extend((!self.is_compare() || !self.on("gfx9")).then(|| "@clamp".into()));
        words.extend((self.result.is_float() && self.on("gfx9")).then(|| "@omod".into()));
        if self.flag("-dst_sel") {
            words.push("dst_sel:=6".into());
        } else if !self.is_compare() {
            words.extend([select("dst"), "dst_unused=named(set=unused,numeric,always,default=2)".into()]);
        }
        let inputs = self.sources.iter().filter(|source| !source.is_mask());
        words.extend(inputs.enumerate().map(|(index, _)| select(&format!("src{index}"))));
        words
    }
}
