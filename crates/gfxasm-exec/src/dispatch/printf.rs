//! C's `printf`, for a format and arguments that a kernel has sent as 64-bit words.
//!
//! The format is a stranger's, so it never reaches the host's C library.

/// The largest width and precision. C promises only 4,095 bytes for a conversion.
const WIDEST: usize = 4095;

struct Words<'a>(&'a [u64]);

impl Words<'_> {
    fn number(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// A string lies in place, with its NUL, in whole words.
    fn string(&mut self) -> Option<Vec<u8>> {
        self.0.first()?;
        let text: Vec<u8> = self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        self.0 = self.0.get(text.len() / 8 + 1..).unwrap_or_default();
        Some(text)
    }
}

/// What stands between `%` and the conversion's letter.
struct Style {
    flags: Vec<u8>,
    width: usize,
    precision: Option<usize>,
    /// Of an integer argument.
    bits: u32,
}

/// A conversion that is unknown, or has no argument left, is printed as it stands.
pub(super) fn formatted(message: &[u64]) -> Vec<u8> {
    let (mut words, mut text) = (Words(message), Vec::new());
    let format = words.string().unwrap_or_default();
    let mut rest = &format[..];
    while let Some(&byte) = rest.split_off_first() {
        let mut after = rest;
        match (byte == b'%').then(|| conversion(&mut after, &mut words)).flatten() {
            Some(converted) => (rest, _) = (after, text.extend(converted)),
            None => text.push(byte),
        }
    }
    text
}

fn run_of<'a>(format: &mut &'a [u8], bytes: &[u8]) -> &'a [u8] {
    format.split_off(..format.iter().take_while(|byte| bytes.contains(byte)).count()).unwrap_or_default()
}

/// A width or a precision.
fn count(format: &mut &[u8], words: &mut Words) -> Option<i64> {
    if let Some(rest) = format.strip_prefix(b"*") {
        *format = rest;
        return Some((words.number()? as i32).into());
    }
    let digits = run_of(format, b"0123456789").iter();
    Some(digits.fold(0, |count, digit| (10 * count + i64::from(digit - b'0')).min(WIDEST as i64)))
}

fn conversion(format: &mut &[u8], words: &mut Words) -> Option<Vec<u8>> {
    let (mut flags, width) = (run_of(format, b"-+ #0").to_vec(), count(format, words)?);
    flags.extend((width < 0).then_some(b'-'));
    let precision = if run_of(format, b".").is_empty() { -1 } else { count(format, words)? };
    let bits = match run_of(format, b"hljztL") {
        b"hh" => 8,
        b"h" => 16,
        b"" => 32,
        _ => 64,
    };
    let (width, precision) = (width.unsigned_abs() as usize, usize::try_from(precision).ok());
    let style = Style { flags, width: width.min(WIDEST), precision: precision.map(|it| it.min(WIDEST)), bits };
    Some(match *format.split_off_first()? {
        b'%' => vec![b'%'],
        b'c' => style.padded("", &[words.number()? as u8], false),
        b's' => words.string().map(|it| style.padded("", &it[..it.len().min(precision.unwrap_or(it.len()))], false))?,
        b'p' => match words.number()? {
            0 => style.padded("", b"(nil)", false),
            address => style.padded("0x", format!("{address:x}").as_bytes(), false),
        },
        letter if b"diuoxX".contains(&letter) => style.integer(letter, words.number()?),
        letter if b"fFeEgGaA".contains(&letter) => style.float(letter, f64::from_bits(words.number()?)),
        _ => return None,
    })
}

impl Style {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let signs = [(is_negative, "-"), (self.has(b'+'), "+"), (self.has(b' '), " ")];
        signs.into_iter().find_map(|(holds, sign)| holds.then_some(sign)).unwrap_or("")
    }

    fn padded(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let (prefix, room) = (prefix.as_bytes(), self.width.saturating_sub(prefix.len() + body.len()));
        match (self.has(b'-'), self.has(b'0') && takes_zeros) {
            (true, _) => [prefix, body, &vec![b' '; room]].concat(),
            (_, true) => [prefix, &vec![b'0'; room], body].concat(),
            _ => [&vec![b' '; room], prefix, body].concat(),
        }
    }

    fn integer(&self, letter: u8, word: u64) -> Vec<u8> {
        let spare = 64 - self.bits;
        let (signed, unsigned) = ((word << spare) as i64 >> spare, word << spare >> spare);
        let marked = |prefix| if self.has(b'#') && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match letter {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{}{unsigned:o}", marked("0"))),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            b'X' => (marked("0X"), format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let digits = if unsigned == 0 && !(letter == b'o' && self.has(b'#')) { "" } else { &digits };
        let body = format!("{digits:0>0$}", self.precision.unwrap_or(1));
        self.padded(prefix, body.as_bytes(), self.precision.is_none())
    }

    fn float(&self, letter: u8, value: f64) -> Vec<u8> {
        let (size, precision, kind) = (value.abs(), self.precision.unwrap_or(6), letter.to_ascii_lowercase());
        let (mut digits, exponent) = match kind {
            _ if !value.is_finite() => (size.to_string().to_lowercase(), String::new()),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => scientific(size, precision),
            b'a' => hexadecimal(size, self.precision),
            _ => shorter(size, precision.max(1)),
        };
        let (drops_zeros, has_point) = (kind == b'g' && !self.has(b'#'), digits.contains('.'));
        if has_point && drops_zeros {
            digits = digits.trim_end_matches('0').trim_end_matches('.').into();
        } else if !has_point && self.has(b'#') && value.is_finite() {
            digits.push('.');
        }
        let base = if kind == b'a' && value.is_finite() { "0x" } else { "" };
        let prefix = [self.sign(value.is_sign_negative()), base].concat();
        let text = self.padded(&prefix, (digits + &exponent).as_bytes(), value.is_finite());
        if letter == kind { text } else { text.to_ascii_uppercase() }
    }
}

fn digits_and_power(size: f64, precision: usize) -> (String, i64) {
    let text = format!("{size:.precision$e}");
    text.split_once('e').map(|(digits, power)| (digits.into(), power.parse().unwrap_or(0))).unwrap_or_default()
}

fn scientific(size: f64, precision: usize) -> (String, String) {
    let (digits, power) = digits_and_power(size, precision);
    (digits, format!("e{power:+03}"))
}

fn shorter(size: f64, significant: usize) -> (String, String) {
    match digits_and_power(size, significant - 1).1 {
        power if (-4..significant as i64).contains(&power) => {
            (format!("{size:.0$}", (significant as i64 - 1 - power) as usize), String::new())
        }
        _ => scientific(size, significant - 1),
    }
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    let (field, fraction) = (size.to_bits() >> 52, size.to_bits() & ((1 << 52) - 1));
    let power = if size == 0.0 { 0 } else { field.max(1) as i64 - 1023 };
    let wanted = precision.unwrap_or(13 - (fraction.trailing_zeros() as usize / 4).min(13));
    let (kept, whole) = (wanted.min(13), field.min(1) << 52 | fraction);
    let rounded = (whole as f64 / (1u64 << (52 - 4 * kept)) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}{1}", kept + 1, "0".repeat(wanted - kept));
    digits.insert_str(1, if wanted > 0 { "." } else { "" });
    (digits, format!("p{power:+}"))
}

#[cfg(test)]
mod tests {
    fn string(text: &str) -> Vec<u64> {
        [text.as_bytes(), &[0]].concat().chunks(8).map(crate::memory::little_endian).collect()
    }

    #[track_caller]
    fn gives(format: &str, arguments: &[u64], wanted: &str) {
        assert_eq!(String::from_utf8_lossy(&super::formatted(&[&string(format), arguments].concat())), wanted);
    }

    #[test]
    fn conversions_are_those_of_c() {
        gives("%d %u %hhd %ld", &[0xffff_ffff; 4], "-1 4294967295 -1 4294967295");
        gives("%+05d|%-5d|% d|%8.3d|%.0d|", &[42, 42, 42, 42, 0], "+0042|42   | 42|     042||");
        gives("%#x %#06X %#o %#o %#x %c%%", &[255, 255, 8, 0, 0, 65], "0xff 0X00FF 010 0 0 A%");
        gives("%*d|%.*d|%p %p", &[-4i64 as u64, 7, 3, 7, 16, 0], "7   |007|0x10 (nil)");
        gives("%s|%5.2s|%d", &[string("eight ch"), string("abc"), vec![3]].concat(), "eight ch|   ab|3");
        let floats = |format, values: &[f64], wanted| {
            gives(format, &values.iter().map(|it| it.to_bits()).collect::<Vec<_>>(), wanted)
        };
        floats("%f %.0f %#.0f %08.2f", &[1.5, 2.5, 3.0, -1.005], "1.500000 2 3. -0001.00");
        floats("%e %.1E %05f %F", &[1234.5, 1e-100, f64::INFINITY, f64::NAN], "1.234500e+03 1.0E-100   inf NAN");
        floats(
            "%g %g %g %g %#g %g",
            &[100000.0, 999999.5, 0.0001, 1e-5, 1.0, 0.0],
            "100000 1e+06 0.0001 1e-05 1.00000 0",
        );
        floats(
            "%a %a %.1a %A %a",
            &[1.0, -0.75, 1.97, 0.0, 5e-324],
            "0x1p+0 -0x1.8p-1 0x2.0p+0 0X0P+0 0x0.0000000000001p-1022",
        );
    }

    #[test]
    fn a_wrong_conversion_stays_text() {
        gives("%n %y %d %d %s 100%", &[1], "%n %y 1 %d %s 100%");
        assert_eq!(super::formatted(&[string("%99999999999999999999d"), vec![1]].concat()).len(), super::WIDEST);
    }
}
