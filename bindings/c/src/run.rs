//! Opens a file, and runs one of its kernels on the caller's memory.

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::num::NonZeroUsize;
use std::slice;

use toolkit::analysis::check::Triage;
use toolkit::exec::{self, Finding, Grid, HostArgument, HostLaunch, LaunchError, LoadError, Printer, Rule, Settings};
use toolkit::{Codec, Error, Object, Options};

use crate::boundary::{self, Answer, Buffer, Status, guarded, invalid, null_pointer, store};

const VALUE: c_uint = 0;
const BUFFER: c_uint = 1;
const CONST_BUFFER: c_uint = 2;
const LDS: c_uint = 3;

pub struct File(Vec<Object>);

#[repr(C)]
pub struct Argument {
    kind: c_uint,
    data: *const u8,
    size: usize,
}

#[repr(C)]
pub struct Launch {
    kernel: *const c_char,
    groups: [u32; 3],
    group_size: [u32; 3],
    arguments: *const Argument,
    argument_count: usize,
    lds: u32,
    stack: u32,
    sanitize: c_int,
    jobs: c_uint,
    seed: u64,
    max_steps: u64,
    max_memory: u64,
    should_stop: Option<unsafe extern "C" fn(*mut c_void) -> c_int>,
    context: *mut c_void,
}

fn failed(error: Error) -> Answer {
    let status = match error {
        Error::Source(_) => Status::SourceError,
        Error::Format(_) | Error::Launch(LaunchError::Load(LoadError::Format(_) | LoadError::Undefined(_))) => {
            Status::FormatError
        }
        _ => Status::InvalidArgument,
    };
    Answer(status, error.to_string())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_file_new(
    codec: Option<&Codec>,
    data: *const u8,
    size: usize,
    file: *mut Option<Box<File>>,
    message: *mut Buffer,
) -> Status {
    // SAFETY: the header asks for `size` readable bytes and for writable places.
    unsafe {
        store(file, || None);
        guarded(message, || {
            let bytes = if file.is_null() { Err(null_pointer()) } else { boundary::elements(data, size) }?;
            let wanted = codec.map(Codec::target);
            let mut options = Options::strict(wanted);
            options.record_instructions = true;
            let opened = toolkit::File::from_bytes(bytes.to_vec(), &options).map_err(failed)?;
            let objects = opened.objects_for(wanted).map_err(failed)?;
            store(file, || Some(Box::new(File(objects))));
            Ok(opened.warnings().iter().map(|warning| warning.render(false)).collect())
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn gfxasm_file_free(file: Option<Box<File>>) {
    drop(file);
}

impl Argument {
    /// # Safety
    /// Unless it is LDS, `data` must be null or have `size` readable bytes.
    unsafe fn borrowed(&self) -> Result<HostArgument<'_>, Answer> {
        // SAFETY: the caller's promise.
        let bytes = || unsafe { boundary::elements(self.data, self.size) };
        match self.kind {
            VALUE => Ok(HostArgument::Other(exec::Argument::Bytes(bytes()?.to_vec()))),
            BUFFER => bytes().map(HostArgument::Writable),
            CONST_BUFFER => bytes().map(HostArgument::ReadOnly),
            LDS => Ok(HostArgument::Other(exec::Argument::Lds(self.size.try_into().unwrap_or(u32::MAX)))),
            _ => Err(invalid("its kind is none of gfxasm_argument_kind")),
        }
    }
}

impl Launch {
    fn grid(&self) -> Result<Grid, Answer> {
        let given = |name: &str, sizes: [u32; 3]| match sizes {
            [0, ..] | [_, 0, 1..=u32::MAX] => Err(invalid(format_args!("{name}: only its last numbers may be 0"))),
            _ => Ok(sizes.into_iter().take_while(|&size| size > 0).collect::<Vec<_>>()),
        };
        let mut grid = Grid::new(&given("groups", self.groups)?, &given("group_size", self.group_size)?);
        (grid.lds, grid.stack) = (self.lds, Some(self.stack).filter(|&stack| stack > 0));
        Ok(grid)
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        let or = |given: u64, usual: u64| if given == 0 { usual } else { given };
        (settings.seed, settings.sanitizes) = (self.seed, self.sanitize != 0);
        settings.max_steps = or(self.max_steps, settings.max_steps);
        settings.max_memory = or(self.max_memory, settings.max_memory);
        settings.jobs = NonZeroUsize::new(self.jobs as usize).unwrap_or(settings.jobs);
        settings
    }
}

fn verdict(findings: &[Finding]) -> Result<String, Answer> {
    let has = |rule| findings.iter().any(|finding| finding.rule == rule);
    let status = match findings {
        [] => return Ok(String::new()),
        _ if has(Rule::Interrupted) => Status::Interrupted,
        _ if has(Rule::Unsupported) => Status::Unsupported,
        _ => Status::Finding,
    };
    Err(Answer(status, findings.iter().map(|finding| finding.with_line() + "\n").collect()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn gfxasm_run(
    file: Option<&File>,
    launch: Option<&Launch>,
    json: *mut Buffer,
    message: *mut Buffer,
) -> Status {
    // SAFETY: the header says what each pointer of a launch must be, and that a GFXASM_BUFFER is writable. Those are
    // only borrowed while they are copied, one at a time on the way back, so they may overlap.
    unsafe {
        store(json, || Buffer::EMPTY);
        guarded(message, || {
            let (File(objects), launch) = file.zip(launch).ok_or_else(null_pointer)?;
            let name = (!launch.kernel.is_null()).then(|| boundary::string(launch.kernel)).transpose()?;
            let (object, symbol) =
                exec::find_kernel(objects, name.map(|name| name.to_string_lossy()).as_deref()).map_err(failed)?;
            let (arguments, mut settings) =
                (boundary::elements(launch.arguments, launch.argument_count)?, launch.settings());
            let borrowed = (1..).zip(arguments).map(|(number, argument)| {
                argument.borrowed().map_err(|Answer(_, cause)| invalid(format_args!("argument {number}: {cause}")))
            });
            let host = HostLaunch::new(launch.grid()?, &borrowed.collect::<Result<Vec<_>, _>>()?, &settings);
            let mut host = host.map_err(invalid)?;
            host.launch.kernel = symbol;
            let (printer, printed) = Printer::gathering();
            settings.printer = printer;

            let work = || object.run(&host.launch, &settings);
            let report = match launch.should_stop {
                Some(should_stop) => settings.progress.watch(work, || should_stop(launch.context) != 0),
                None => work(),
            };
            let mut report = report.map_err(|error| failed(error.into()))?;
            report.waive(|findings| Triage::default().apply(findings));
            for update in host.updates(&report).map_err(invalid)? {
                let Argument { data, size, .. } = arguments[update.argument];
                update.apply(if size == 0 { &mut [] } else { slice::from_raw_parts_mut(data.cast_mut(), size) });
            }
            store(json, || {
                let mut document = serde_json::json!(report);
                document["printed"] = printed().into();
                Buffer::new(document.to_string().into_bytes())
            });
            verdict(&report.findings)
        })
    }
}
