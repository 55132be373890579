//! Runs a program with the stand-in for the HIP runtime, which this command holds, first on its library path.

use std::ffi::{OsString, c_int, c_void};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering};
use std::{env, fs, io};

use serde_json::Value;

use crate::cli::failure::{Failure, Outcome};
use crate::cli::files::shown;

static LIBRARY: Option<&[u8]> = gfxasm_hip_embed::library!();
const NAME: &str = "libamdhip64.so";

/// What the stand-in has written down in all the program's processes.
#[derive(Default)]
pub struct Journal {
    pub was_used: bool,
    pub has_failed: bool,
    pub findings: Vec<Value>,
}

pub fn run(mut command: Command) -> Outcome<(ExitStatus, Journal)> {
    let library =
        LIBRARY.ok_or_else(|| Failure::usage("this build has no shared libraries, so it cannot run HIP programs"))?;
    let unusable = |cause: &dyn std::fmt::Display| {
        let folder = env::temp_dir();
        Failure::usage(format_args!(
            "the HIP runtime cannot be put in {}: {cause}; set TMPDIR to another folder",
            shown(&folder)
        ))
    };
    let folder = tempfile::Builder::new().prefix("gfxasm-hip-").tempdir().map_err(|error| unusable(&error))?;
    let (path, journal) = (folder.path().join(NAME), folder.path().join("journal"));
    if folder.path().as_os_str().as_encoded_bytes().iter().any(|byte| b":;$".contains(byte)) {
        return Err(unusable(&"a library path cannot hold `:`, `;` or `$`"));
    }
    let unpack = || {
        fs::write(&path, library)?;
        fs::write(&journal, "")?;
        (5..=7).try_for_each(|version| symlink(NAME, folder.path().join(format!("{NAME}.{version}"))))?;
        check_mapping(&fs::File::open(&path)?)
    };
    unpack().map_err(|error| unusable(&gfxasm_support::file::describe(&error)))?;

    let mut search = OsString::from(folder.path());
    if let Some(others) = env::var_os("LD_LIBRARY_PATH").filter(|others| !others.is_empty()) {
        search.extend([":".into(), others]);
    }
    let status = wait_for(command.env("LD_LIBRARY_PATH", search).env("GFXASM_JOURNAL", &journal));
    let status = status.map_err(|error| Failure::unread(command.get_program().as_ref(), error))?;
    let lines = fs::read(&journal).map_err(|error| Failure::unread(&journal, error))?;
    Ok((status, Journal::parse(&lines)))
}

impl Journal {
    fn parse(lines: &[u8]) -> Journal {
        let mut journal = Journal::default();
        for entry in serde_json::Deserializer::from_slice(lines).into_iter::<Value>() {
            journal.was_used = true;
            journal.has_failed |= entry.as_ref().map_or(true, |entry| entry.get("error").is_some());
            journal.findings.extend(entry.ok().and_then(|mut entry| entry.get_mut("finding").map(Value::take)));
        }
        journal
    }
}

/// The loader would fail on a file system that runs no code, and some programs go on without a device and say nothing.
#[allow(unsafe_code)]
fn check_mapping(file: &fs::File) -> io::Result<()> {
    // SAFETY: zeros are a valid `statvfs`, and the call only fills it in.
    let flags = unsafe {
        let mut facts: libc::statvfs = std::mem::zeroed();
        libc::fstatvfs(std::os::fd::AsRawFd::as_raw_fd(file), &mut facts);
        facts.f_flag
    };
    if flags & libc::ST_NOEXEC == 0 { Ok(()) } else { Err(io::Error::other("it is mounted with noexec")) }
}

/// Signals that ask for the end go to the program, so that this process stays to report and to clean up.
#[allow(unsafe_code)]
fn wait_for(command: &mut Command) -> io::Result<ExitStatus> {
    static CHILD: AtomicI32 = AtomicI32::new(0);
    extern "C" fn pass_on(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
        // SAFETY: the system gives the information, and a handler may call `kill`.
        unsafe {
            // A terminal's signal has reached the program too.
            if (*info).si_code != libc::SI_KERNEL {
                libc::kill(CHILD.load(Ordering::Relaxed), signal);
            }
        }
    }
    // SAFETY: one system call, which ends the program if this process is killed.
    unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, Ordering::Relaxed);
    // SAFETY: zeros are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (pass_on as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
        let earlier = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].map(|signal| {
            let mut earlier = action;
            libc::sigaction(signal, &action, &mut earlier);
            (signal, earlier)
        });
        let status = child.wait();
        for (signal, earlier) in earlier {
            libc::sigaction(signal, &earlier, std::ptr::null_mut());
        }
        status
    }
}
