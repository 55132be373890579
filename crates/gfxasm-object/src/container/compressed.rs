//! The compressed wrapper of an offload bundle.

use std::io::{self, Read, Write};

use md5::{Digest, Md5};

use crate::elf::slice;
use crate::{ReadError, ReadErrorKind};

/// The first bytes of a compressed bundle.
pub const MAGIC: &[u8] = b"CCOB";
const SIZE_LIMIT: u64 = 8 << 30;
/// The widest window that every zstd decoder accepts. Objects for different processors repeat each other from afar.
const WINDOW_LOG: u32 = 27;

/// A compression algorithm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Deflate, in a zlib stream.
    Zlib,
    /// Zstandard.
    Zstd,
}

/// A header version with a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    version: u16,
    method: Method,
}

impl Compression {
    /// `None` unless the version is 1, 2 or 3.
    pub fn new(version: u16, method: Method) -> Option<Compression> {
        (1..=3).contains(&version).then_some(Compression { version, method })
    }

    /// The header's version.
    pub fn version(self) -> u16 {
        self.version
    }

    /// The algorithm.
    pub fn method(self) -> Method {
        self.method
    }

    /// How many size fields the header has, and the bytes of each. Version 1 lacks the compressed size.
    fn size_fields(self) -> (usize, usize) {
        [(1, 4), (2, 4), (2, 8)][usize::from(self.version) - 1]
    }

    fn header_size(self) -> usize {
        let (count, width) = self.size_fields();
        16 + count * width
    }

    /// Levels from the usual one to the strongest, for a result that must fit somewhere.
    pub(super) fn levels(self) -> &'static [i32] {
        if self.method == Method::Zstd { &[3, 9, 19] } else { &[6, 9] }
    }

    /// Wraps `data`. `level` is the method's own.
    pub fn compress(self, data: &[u8], level: Option<i32>) -> io::Result<Vec<u8>> {
        let level = level.unwrap_or(self.levels()[0]);
        let header = vec![0; self.header_size()];
        let mut packed = match self.method {
            Method::Zlib => {
                let mut encoder =
                    flate2::write::ZlibEncoder::new(header, flate2::Compression::new(level.clamp(0, 9) as u32));
                encoder.write_all(data)?;
                encoder.finish()?
            }
            Method::Zstd => {
                let mut encoder = zstd::Encoder::new(header, level)?;
                encoder.set_pledged_src_size(Some(data.len() as u64))?;
                encoder.long_distance_matching(true)?;
                encoder.window_log(WINDOW_LOG)?;
                encoder.write_all(data)?;
                encoder.finish()?
            }
        };
        let (count, width) = self.size_fields();
        if width == 4 && data.len().max(packed.len()) > u32::MAX as usize {
            return Err(io::Error::other(format!("a version {} header cannot describe more than 4 GiB", self.version)));
        }
        let mut header =
            [MAGIC, &self.version.to_le_bytes(), &u16::from(self.method == Method::Zstd).to_le_bytes()].concat();
        for size in &[packed.len() as u64, data.len() as u64][2 - count..] {
            header.extend_from_slice(&size.to_le_bytes()[..width]);
        }
        header.extend_from_slice(&Md5::digest(data)[..8]);
        packed[..header.len()].copy_from_slice(&header);
        Ok(packed)
    }
}

fn compression_of(bytes: &[u8]) -> Result<Compression, ReadError> {
    let Some(&[a, b, c, d]) = bytes.get(4..8) else { return Err(truncated()) };
    let method = match u16::from_le_bytes([c, d]) {
        0 => Method::Zlib,
        1 => Method::Zstd,
        other => {
            return Err(ReadErrorKind::Unsupported.because(format_args!("compression method {other} is not known")));
        }
    };
    let version = u16::from_le_bytes([a, b]);
    Compression::new(version, method).ok_or_else(|| {
        ReadErrorKind::Unsupported.because(format_args!("compressed bundle version {version} is not known"))
    })
}

fn truncated() -> ReadError {
    ReadError::new("the compressed bundle is truncated")
}

/// Four letters turn up by chance, and in programs that read bundles.
pub(super) fn is_plausible(bytes: &[u8]) -> bool {
    compression_of(bytes).is_ok_and(|compression| {
        let start: &[u8] = if compression.method == Method::Zstd { b"\x28\xb5\x2f\xfd" } else { b"\x78" };
        bytes.get(compression.header_size()..).is_some_and(|stream| stream.starts_with(start))
    })
}

/// Unwraps the bundle that `bytes` start with. Also gives how many of them it took.
pub fn decompress(bytes: &[u8]) -> Result<(Compression, Vec<u8>, usize), ReadError> {
    let compression = compression_of(bytes)?;
    let (count, width) = compression.size_fields();
    let header = bytes.get(..compression.header_size()).ok_or_else(truncated)?;
    let field = |number: usize| {
        header[8 + number * width..][..width].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    let size = field(count - 1);
    let whole = if count == 2 { slice(bytes, 0, field(0)) } else { Some(bytes) };
    let whole = whole.filter(|whole| whole.len() > header.len()).ok_or_else(truncated)?;
    let mut stream = &whole[header.len()..];
    let data = unpack(compression.method, &mut stream, size, "bundle")?;
    // zstd as LLVM uses it has no checksum, so damage can decompress without complaint.
    if Md5::digest(&data)[..8] != header[header.len() - 8..] {
        return Err(ReadError::new("the decompressed bundle does not have the hash that its header states"));
    }
    Ok((compression, data, if count == 2 { whole.len() } else { whole.len() - stream.len() }))
}

/// Takes one stream from the front of `stream`, which must give `size` bytes. `what` names it in errors.
pub(super) fn unpack(method: Method, stream: &mut &[u8], size: u64, what: &str) -> Result<Vec<u8>, ReadError> {
    if size > SIZE_LIMIT {
        return Err(ReadErrorKind::Unsupported
            .because(format_args!("the {what} claims {size} bytes, and the limit for one is 8 GiB")));
    }
    let mut data = Vec::new();
    let read = match method {
        Method::Zlib => flate2::bufread::ZlibDecoder::new(stream).take(size + 1).read_to_end(&mut data),
        Method::Zstd => zstd::Decoder::with_buffer(stream).and_then(|mut decoder| {
            // The window is allocated at once, and none need be larger than the contents.
            decoder.window_log_max((size.next_power_of_two().ilog2() + 1).clamp(WINDOW_LOG, 31))?;
            decoder.single_frame().take(size + 1).read_to_end(&mut data)
        }),
    };
    read.map_err(|error| ReadError::new(format_args!("the {what} does not decompress: {error}")))?;
    match data.len() as u64 == size {
        true => Ok(data),
        false => Err(ReadError::new(format_args!(
            "the {what} does not decompress to the {size} bytes that its header states"
        ))),
    }
}
