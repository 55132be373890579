//! `hipError_t`.

use std::ffi::CStr;

pub type Outcome<T = ()> = Result<T, Error>;

macro_rules! errors {
    ($($name:ident = $code:literal, $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        pub enum Error {
            $($name = $code,)*
        }

        impl Error {
            pub fn numbered(code: i32) -> Option<Error> {
                match code {
                    $($code => Some(Error::$name),)*
                    _ => None,
                }
            }

            #[allow(unreachable_patterns)]
            pub fn name(self) -> &'static CStr {
                let name = match self {
                    Error::Success => "hipSuccess\0",
                    $(Error::$name => concat!("hipError", stringify!($name), "\0"),)*
                };
                CStr::from_bytes_with_nul(name.as_bytes()).unwrap_or_default()
            }

            pub fn meaning(self) -> &'static CStr {
                match self {
                    $(Error::$name => $meaning,)*
                }
            }
        }
    };
}

/// Most arguments that are wrong give the same error.
pub fn require(holds: bool) -> Outcome {
    if holds { Ok(()) } else { Err(Error::InvalidValue) }
}

errors! {
    Success = 0, c"no error";
    InvalidValue = 1, c"invalid argument";
    OutOfMemory = 2, c"out of memory";
    NotInitialized = 3, c"initialization error";
    Deinitialized = 4, c"driver shutting down";
    ProfilerDisabled = 5, c"the profiler is disabled";
    ProfilerNotInitialized = 6, c"the profiler is not initialized";
    ProfilerAlreadyStarted = 7, c"the profiler has already started";
    ProfilerAlreadyStopped = 8, c"the profiler has already stopped";
    InvalidConfiguration = 9, c"invalid configuration argument";
    InvalidPitchValue = 12, c"invalid pitch argument";
    InvalidSymbol = 13, c"invalid device symbol";
    InvalidDevicePointer = 17, c"invalid device pointer";
    InvalidMemcpyDirection = 21, c"invalid copy direction for memcpy";
    InsufficientDriver = 35, c"the driver is too old";
    MissingConfiguration = 52, c"the launch has no configuration";
    PriorLaunchFailure = 53, c"an earlier launch failed";
    InvalidDeviceFunction = 98, c"invalid device function";
    NoDevice = 100, c"no ROCm-capable device is detected";
    InvalidDevice = 101, c"invalid device ordinal";
    InvalidImage = 200, c"device kernel image is invalid";
    InvalidContext = 201, c"invalid device context";
    ContextAlreadyCurrent = 202, c"the context is already current";
    MapFailed = 205, c"mapping failed";
    UnmapFailed = 206, c"unmapping failed";
    ArrayIsMapped = 207, c"the array is mapped";
    AlreadyMapped = 208, c"already mapped";
    NoBinaryForGpu = 209, c"no kernel image is available for execution on the device";
    AlreadyAcquired = 210, c"already acquired";
    NotMapped = 211, c"not mapped";
    NotMappedAsArray = 212, c"not mapped as an array";
    NotMappedAsPointer = 213, c"not mapped as a pointer";
    ECCNotCorrectable = 214, c"uncorrectable ECC error";
    UnsupportedLimit = 215, c"the limit is not supported";
    ContextAlreadyInUse = 216, c"the context is already in use";
    PeerAccessUnsupported = 217, c"peer access is not supported";
    InvalidKernelFile = 218, c"invalid kernel file";
    InvalidGraphicsContext = 219, c"invalid graphics context";
    InvalidSource = 300, c"invalid kernel source";
    FileNotFound = 301, c"file not found";
    SharedObjectSymbolNotFound = 302, c"shared object symbol not found";
    SharedObjectInitFailed = 303, c"shared object initialization failed";
    OperatingSystem = 304, c"a call to the operating system failed";
    InvalidHandle = 400, c"invalid resource handle";
    IllegalState = 401, c"the operation is not allowed in this state";
    NotFound = 500, c"named symbol not found";
    NotReady = 600, c"device not ready";
    IllegalAddress = 700, c"an illegal memory access was encountered";
    LaunchOutOfResources = 701, c"too many resources requested for launch";
    LaunchTimeOut = 702, c"the launch timed out";
    PeerAccessAlreadyEnabled = 704, c"peer access is already enabled";
    PeerAccessNotEnabled = 705, c"peer access has not been enabled";
    SetOnActiveProcess = 708, c"cannot be set while the device is active";
    ContextIsDestroyed = 709, c"the context is destroyed";
    Assert = 710, c"device-side assert triggered";
    HostMemoryAlreadyRegistered = 712, c"the memory is already registered";
    HostMemoryNotRegistered = 713, c"the memory is not registered";
    LaunchFailure = 719, c"unspecified launch failure";
    CooperativeLaunchTooLarge = 720, c"too many blocks in cooperative launch";
    NotSupported = 801, c"operation not supported";
    StreamCaptureUnsupported = 900, c"operation not permitted when stream is capturing";
    StreamCaptureInvalidated = 901, c"an earlier error ended the capture";
    StreamCaptureMerge = 902, c"the operation would merge two captures";
    StreamCaptureUnmatched = 903, c"the capture did not begin in this stream";
    StreamCaptureUnjoined = 904, c"the capture has work that is not joined";
    StreamCaptureIsolation = 905, c"the operation would depend on work outside the capture";
    StreamCaptureImplicit = 906, c"the default stream would depend on a capturing stream";
    CapturedEvent = 907, c"the event was last recorded in a capturing stream";
    StreamCaptureWrongThread = 908, c"the capture began in another thread";
    GraphExecUpdateFailure = 910, c"the graph cannot be updated so";
    InvalidChannelDescriptor = 911, c"invalid channel descriptor";
    InvalidTexture = 912, c"invalid texture";
    Unknown = 999, c"unknown error";
    RuntimeMemory = 1052, c"the runtime has no memory";
    RuntimeOther = 1053, c"an error of the runtime";
}
