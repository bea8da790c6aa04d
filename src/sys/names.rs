//! File names as text, without loss.
//!
//! A name need not be UTF-8, yet our records hold names as strings. Each stray byte becomes a
//! character of a private plane, so every name can be turned back into the same bytes.

use std::path::{Path, PathBuf};

/// The character that stands for the byte 0.
const FIRST: u32 = 0x10_FE00;

/// The first byte of every such character in UTF-8. Nearly all names lack it, and need no decoding.
const LEAD_BYTE: u8 = 0xF4;

pub fn text(name: &[u8]) -> String {
    if !name.contains(&LEAD_BYTE)
        && let Ok(text) = str::from_utf8(name)
    {
        return text.to_owned();
    }
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match stray_byte(letter) {
                Some(_) => text.extend(letter.to_string().bytes().filter_map(stand_in)),
                None => text.push(letter),
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(stand_in));
    }
    text
}

/// A path as git would name it, with forward slashes.
pub fn of(path: &Path) -> String {
    let name = text(path.as_os_str().as_encoded_bytes());
    if cfg!(windows) { name.replace('\\', "/") } else { name }
}

pub fn bytes(name: &str) -> Vec<u8> {
    if !name.as_bytes().contains(&LEAD_BYTE) {
        return name.into();
    }
    let mut bytes = Vec::with_capacity(name.len());
    for letter in name.chars() {
        match stray_byte(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

pub fn path(name: &str) -> PathBuf {
    path_from(bytes(name))
}

#[cfg(unix)]
pub fn path_from(name: Vec<u8>) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(name).into()
}

#[cfg(not(unix))]
pub fn path_from(name: Vec<u8>) -> PathBuf {
    String::from_utf8_lossy(&name).into_owned().into()
}

fn stand_in(byte: u8) -> Option<char> {
    char::from_u32(FIRST + u32::from(byte))
}

fn stray_byte(letter: char) -> Option<u8> {
    u8::try_from(u32::from(letter).checked_sub(FIRST)?).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn ordinary_names_stay_as_they_are() {
        assert_eq!(text("tests/été.py".as_bytes()), "tests/été.py");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn any_name_comes_back(before: Vec<u8>, middle in "[a\u{10FE00}-\u{10FEFF}]{0,3}", after: Vec<u8>) {
            let name = [&before, middle.as_bytes(), &after].concat();
            prop_assert_eq!(bytes(&text(&name)), name);
        }
    }
}
