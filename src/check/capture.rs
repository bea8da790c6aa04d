//! Keeps a bounded part of an output of any size: its start, its end, and the telling lines
//! between them. The watcher sees all of it.

use super::facts::OutputWatcher;
use super::read;
use crate::syntax::text;

const BLOCK: usize = 2 << 20;
const MAX_MIDDLE: usize = 1 << 20;

/// How far back a block looks for a line end to stop at.
const LONGEST_LINE: usize = 64 << 10;

#[derive(Default)]
pub struct Capture {
    head: Option<String>,
    middle: String,
    dropped: u64,
    previous: String,
    current: Vec<u8>,
}

impl Capture {
    pub fn push(&mut self, bytes: &[u8], watcher: &mut OutputWatcher) {
        self.current.extend_from_slice(bytes);
        if self.current.len() < BLOCK {
            return;
        }
        let back = self.current.iter().rev().take(LONGEST_LINE).position(|&byte| byte == b'\n');
        let end = self.current.len() - back.unwrap_or_default();
        let block = decode(&self.current[..end], watcher);
        self.current.drain(..end);
        if self.head.is_none() {
            self.head = Some(block);
            return;
        }
        let dropped = std::mem::replace(&mut self.previous, block);
        self.dropped += dropped.len() as u64;
        if self.middle.len() < MAX_MIDDLE {
            for line in read::telling_lines(&dropped) {
                if self.middle.len() < MAX_MIDDLE {
                    self.middle.extend([line, "\n"]);
                }
            }
        }
    }

    pub fn finish(self, watcher: &mut OutputWatcher) -> String {
        let mut output = self.head.unwrap_or_default();
        if self.dropped > 0 {
            output += &format!(
                "\n[loophook left out {} MB here, but for these lines]\n",
                self.dropped >> 20
            );
            output += &self.middle;
            output += "[loophook: the output goes on]\n";
        }
        output + &self.previous + &decode(&self.current, watcher)
    }
}

/// Plain text that is no longer than the bytes, whatever they are.
fn decode(bytes: &[u8], watcher: &mut OutputWatcher) -> String {
    let (decoded, _) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
    let decoded = text::plain(&decoded).replace(char::REPLACEMENT_CHARACTER, "?");
    watcher.see(&decoded);
    decoded
}
