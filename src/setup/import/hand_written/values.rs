//! Reading the value of a hand-written field, such as `6 (then stop)` or `50k tokens or 2 hours`.

use crate::model::definition::Definition;
use crate::syntax::markdown;
use crate::tasks::loop_md::Bounds;

/// A value without its emphasis and its remark: `6 (then stop)`, `` `closed` ``, `oui`.
pub fn scalar(key: &str, value: &str) -> Result<String, String> {
    let word = first_word(value);
    let numbers = value.split(|c: char| !c.is_ascii_digit()).filter(|n| !n.is_empty()).count();
    Ok(match key {
        "goal" | "standard" => serde_json::Value::from(value).to_string(),
        "proof" | "timeout" => markdown::code_spans(value).first().unwrap_or(&value).to_string(),
        "mode" | "trigger" | "execution" | "hardened" => match word.as_str() {
            "ferme" | "fermee" => "closed".into(),
            "ouvert" | "ouverte" => "open".into(),
            "yes" | "oui" => "true".into(),
            "no" | "non" => "false".into(),
            "self-paced" | "self" => "self-pace".into(),
            "stop" => "stop-hook".into(),
            _ => word,
        },
        _ if numbers == 1 && word.parse::<u32>().is_ok() => word,
        _ => return Err(format!("is not one number (\"{value}\")")),
    })
}

/// A budget reads like the bounds of a LOOP.md: "50k tokens or 2 hours".
pub fn budget(value: &str, to: &mut Definition) -> Result<(), String> {
    let bounds =
        bounds(value).ok_or_else(|| format!("names no tokens, time or files (\"{value}\")"))?;
    bounds.tighten(to);
    Ok(())
}

pub fn bounds(value: &str) -> Option<Bounds> {
    Bounds::read(value).ok().filter(|bounds| *bounds != Bounds::default())
}

/// The part of a value that does not reach the definition.
pub fn unread<'a>(key: &str, value: &'a str) -> Option<&'a str> {
    let rest = match key {
        "goal" | "standard" | "exit_when" | "proof" => None,
        "budget" => {
            let mut parts = vec![value];
            for joint in [" or ", " ou ", " and ", " et ", ", ", ";", " (", " / "] {
                parts = parts.iter().flat_map(|part| part.split(joint)).collect();
            }
            parts.into_iter().find(|part| bounds(part).is_none() || part.contains(['$', '€', '£']))
        }
        "check_command" => match markdown::pieces(value)[..] {
            [first, rest] if first.is_code => Some(rest.source),
            _ => None,
        },
        _ => value.find(['(', '—', '–']).map(|start| &value[start..]),
    };
    rest.map(str::trim).filter(|rest| rest.contains(char::is_alphanumeric))
}

pub fn first_word(value: &str) -> String {
    let word = value.split_whitespace().next().unwrap_or_default();
    markdown::unaccented(word.trim_matches(|c: char| !c.is_alphanumeric() && c != '-'))
}
