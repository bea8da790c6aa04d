//! Printing the result of a `plan` command, as JSON or as text.

use anyhow::Result;

use crate::sys::console;

pub fn report(json: bool, value: &impl serde::Serialize, text: String) -> Result<()> {
    if json {
        return console::json(value);
    }
    console::say(text);
    Ok(())
}
