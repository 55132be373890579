//! A kernel, and one launch of it.

use std::collections::HashSet;
use std::ffi::CString;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use gfxasm_code::hardware::Hardware;
use gfxasm_exec::{Fault, Grid, GridError, Kernel, Module, Printer, Rule, Stream};
use gfxasm_isa::{Codec, Control};
use gfxasm_object::descriptor::lds_limit;
use gfxasm_support::text::demangle;
use gfxasm_support::{Escaped, file};

use crate::device::{device, locked};
use crate::error::{Error, Outcome, require};
use crate::foreign::{self, In};
use crate::options::options;
use crate::{capture, report, streams};

/// Messages cut a kernel's C++ name here, since templates make some of them pages long.
const LONGEST_NAME: usize = 200;

pub struct Function {
    pub module: Module,
    pub kernel: Kernel,
    pub symbol: CString,
    /// Without a loop or a call, it cannot wait for anything.
    pub may_wait: bool,
    pub captures: capture::Count,
    /// Each place is reported for the first launch that breaks a rule there.
    reported: Mutex<HashSet<(Rule, Option<u64>, bool)>>,
}

pub struct Launch {
    pub function: Arc<Function>,
    pub grid: Grid,
    pub arguments: Vec<u8>,
}

/// `dim3`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sizes(pub [u32; 3]);

impl Function {
    pub fn new(module: Module, kernel: Kernel, symbol: CString) -> Function {
        let may_wait = !is_straight(&module, &kernel).unwrap_or(false);
        Function { module, kernel, symbol, may_wait, captures: Default::default(), reported: Mutex::default() }
    }

    /// Its C++ name, safe for a terminal.
    pub fn title(&self) -> String {
        let name = demangle(self.symbol.as_bytes()).unwrap_or_else(|| self.kernel.name.clone());
        let name = Escaped(name.as_bytes()).to_string();
        format!("{name:.LONGEST_NAME$}{}", if name.chars().count() > LONGEST_NAME { "..." } else { "" })
    }

    pub fn most_dynamic_lds(&self) -> u32 {
        lds_limit(self.kernel.target().processor()).saturating_sub(self.kernel.fixed_lds())
    }

    /// How many groups of this size a multiprocessor holds, by their registers, waves and LDS.
    pub fn resident_groups(&self, items: u32, lds: u64) -> u32 {
        let (target, resources) = (self.kernel.target(), self.kernel.resources());
        if items > self.kernel.most_items || lds > self.most_dynamic_lds().into() {
            return 0;
        }
        let hardware = Hardware::new(target.processor(), target.wave(), resources.is_paired);
        let waves = items.div_ceil(target.wave().lanes()).max(1);
        let by_registers = hardware.vgprs / resources.vgprs.max(1).next_multiple_of(hardware.vgpr_granule);
        hardware.groups(waves, self.kernel.fixed_lds() + lds as u32).min(hardware.simds * by_registers / waves).max(1)
    }

    /// `pointers` lead to each argument. Or else `extra` is a list of keys and values that leads to a buffer of all.
    pub fn arguments(&self, pointers: In<In<u8>>, extra: In<In<u8>>) -> Outcome<Vec<u8>> {
        let size = self.kernel.explicit_parameters().map(|it| it.offset + it.size).max().unwrap_or(0);
        if !extra.is_null() {
            require(pointers.is_null())?;
            let mut bytes = packed(extra)?;
            bytes.resize(bytes.len().max(size), 0);
            return Ok(bytes);
        }
        let mut bytes = vec![0; size];
        for (index, parameter) in self.kernel.explicit_parameters().enumerate() {
            bytes[parameter.offset..][..parameter.size].copy_from_slice(pointers.at(index)?.bytes(parameter.size)?);
        }
        Ok(bytes)
    }
}

fn packed(extra: In<In<u8>>) -> Outcome<Vec<u8>> {
    const BUFFER: u64 = 1;
    const SIZE: u64 = 2;
    let (mut buffer, mut size) = (In::NULL, 0);
    for index in [0, 2] {
        match extra.at(index)?.address() {
            BUFFER => buffer = extra.at(index + 1)?,
            SIZE => size = extra.at(index + 1)?.cast::<usize>().get()?,
            _ => break,
        }
    }
    require(size <= 1 << 24)?;
    Ok(buffer.bytes(size)?.to_vec())
}

fn is_straight(module: &Module, kernel: &Kernel) -> Option<bool> {
    let (object, codec) = (module.object().ok()?, Codec::strict(kernel.target()));
    let code = object.functions().into_iter().find(|function| function.name == kernel.name.as_bytes())?.code;
    Some(codec.instructions(code).all(|(_, decoded)| {
        decoded.is_ok_and(|instruction| match Control::of(&instruction) {
            Control::Next | Control::Stop => true,
            Control::Branch | Control::Jump => instruction.branch_distance().is_some_and(|distance| distance > 0),
            _ => false,
        })
    }))
}

impl Launch {
    pub fn new(function: Arc<Function>, groups: Sizes, size: Sizes, lds: u64, arguments: Vec<u8>) -> Outcome<Launch> {
        let mut grid = Grid::new(&groups.0, &size.0);
        grid.lds = lds.try_into().unwrap_or(u32::MAX);
        if function.kernel.resources().stack > 0 {
            grid.stack = Some(function.kernel.resources().stack.max(device().limits[0] as u32));
        }
        function.kernel.check(&grid).map_err(|error| {
            // Libraries launch empty grids, and ignore the error.
            if !groups.0.contains(&0) {
                report::warning(format_args!("{} was not launched: {error}", function.title()));
            }
            match error {
                GridError::OutOfRange { key: "groups" | "group_size", .. } => Error::InvalidConfiguration,
                GridError::OutOfRange { key: "lds", .. } => Error::InvalidValue,
                _ => Error::LaunchOutOfResources,
            }
        })?;
        Ok(Launch { function, grid, arguments })
    }

    pub fn run(&self) -> Outcome {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let (number, options, memory) = (COUNT.fetch_add(1, Relaxed) + 1, options()?, device().heap.memory.clone());
        let Function { module, kernel, .. } = &*self.function;
        // A graph can outlive a module.
        memory.holding(module.address()).ok_or(Error::InvalidDeviceFunction)?;
        let (mut settings, has_asserted) = (options.settings.clone(), Arc::new(AtomicBool::new(false)));
        let noted = has_asserted.clone();
        settings.printer = Printer::new(move |stream, text| {
            noted.fetch_or(stream == Stream::Error, Relaxed);
            foreign::print(stream, text);
        });
        settings.is_patient = streams::may_still_be_released;
        let capture = capture::begin(self, number, &memory, options);
        let ending = kernel.dispatch(&memory, &self.grid, &self.arguments, &settings).or(Err(Error::OutOfMemory))?;
        let folder = capture.map(|capture| capture.end(ending.fault.is_none()));
        let error = ending.fault.as_ref().map(|fault| match fault.rule {
            Rule::OutOfBounds => Error::IllegalAddress,
            Rule::Trap if has_asserted.load(Relaxed) => Error::Assert,
            Rule::Deadlock | Rule::StepLimit => Error::LaunchTimeOut,
            Rule::Unsupported => Error::NotSupported,
            _ => Error::LaunchFailure,
        });
        let noticed = ending.noticed.into_iter().filter(|fault| !options.allowed.contains(&fault.rule));
        let faults = noticed.map(|fault| (fault, false)).chain(ending.fault.map(|fault| (fault, true)));
        self.report(faults.collect(), number, folder.as_deref());
        error.map_or(Ok(()), Err)
    }

    /// Each fault comes with whether it has ended the launch.
    fn report(&self, mut faults: Vec<(Fault, bool)>, number: u64, folder: Option<&Path>) {
        let (function, Grid { groups, group_size, .. }) = (&self.function, self.grid);
        let place = |fault: &Fault| fault.waves.first().map(|wave| wave.address);
        faults.retain(|(fault, is_last)| locked(&function.reported).insert((fault.rule, place(fault), *is_last)));
        for finding in function.module.findings(faults.into_iter().map(|it| it.0), &function.kernel, None) {
            let saved = folder.map(|folder| format!(", captured in {}", file::shown(folder))).unwrap_or_default();
            let shape = format!("{groups:?} groups of {group_size:?}");
            report::finding(
                &finding,
                number,
                format_args!("launch {number}, of {}, with {shape}{saved}", function.title()),
            );
        }
    }
}
