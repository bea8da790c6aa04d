//! What a hand-written skill says above its body.

use crate::syntax::{text, yaml};

/// Such frontmatter is often not YAML: `description: Loop: fix it` has a colon too many.
pub fn description(head: &str) -> String {
    let mut lines = head.lines().skip_while(|line| !line.starts_with("description"));
    let Some((_, first)) = lines.next().and_then(|line| line.split_once(':')) else {
        return String::new();
    };
    let more = lines.take_while(|line| line.starts_with([' ', '\t']) || line.is_empty());
    let first = first.trim().trim_start_matches(['>', '|']).trim_start_matches(['-', '+']);
    let value = text::one_line(&[first].into_iter().chain(more).collect::<Vec<_>>().join(" "));
    let unquoted = value.starts_with(['"', '\'']).then(|| yaml::parse(&value).ok()).flatten();
    unquoted.unwrap_or(value)
}

/// A note on each key of the frontmatter, such as `model`, that is not carried over.
pub fn lost_keys(head: &str) -> Vec<String> {
    let entries = head.lines().filter(|line| line.starts_with(char::is_alphabetic));
    let keys = entries.filter_map(|line| Some(line.split_once(':')?.0.trim()));
    let lost = keys.filter(|key| !["name", "description", "loop", "allowed-tools"].contains(key));
    lost.map(|key| format!("its `{key}` is left out; copy it into the new file if you need it"))
        .collect()
}

/// The entries of `allowed-tools`: a YAML list, or a line with commas or spaces between them.
pub fn tools(head: &str) -> Vec<String> {
    let mut lines = head.lines().skip_while(|line| !line.starts_with("allowed-tools"));
    let Some((_, first)) = lines.next().and_then(|line| line.split_once(':')) else {
        return Vec::new();
    };
    let more = lines.take_while(|line| line.starts_with([' ', '\t', '-', '#']) || line.is_empty());
    let value = [first].into_iter().chain(more).collect::<Vec<_>>().join("\n");
    let parsed = yaml::parse::<serde_json::Value>(&format!("tools:{value}")).unwrap_or_default();
    let entries = match &parsed["tools"] {
        serde_json::Value::Array(entries) => entries.iter().map(|entry| entry.as_str()).collect(),
        entry => entry.as_str().map(|entry| vec![entry]),
    };
    // `Bash(echo a: b)` is no text to YAML, and Claude Code reads it all the same.
    let written = entries
        .map_or_else(|| value.trim().trim_matches(['[', ']']).into(), |names| names.join(", "));
    let mut depth = 0_usize;
    let parts = written.split(|c: char| {
        depth = (depth + usize::from(c == '(')).saturating_sub((c == ')').into());
        depth == 0 && (c == ',' || c.is_whitespace())
    });
    let tools = parts.map(|tool| tool.trim_matches(['"', '\'']));
    tools.filter(|tool| tool.contains(char::is_alphabetic)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::tools;

    #[test]
    fn tools_are_read_in_every_spelling() {
        for written in [
            " Read, Bash(make a, b:*)",
            " Read Bash(make a, b:*) # both",
            " \"Read, Bash(make a, b:*)\"",
            " [Read, 'Bash(make a, b:*)']",
            " [Read, Bash(make a, b:*)]",
            "\n  - Read\n\n  - Bash(make a, b:*)",
            "\n- Read\n# and\n- Bash(make a, b:*)",
            " >\n  Read,\n  Bash(make a, b:*)",
        ] {
            let head = format!("---\ndescription: Loop: x\nallowed-tools:{written}\nmodel: m\n");
            assert_eq!(tools(&head), ["Read", "Bash(make a, b:*)"], "{written}");
        }
        assert_eq!(tools("allowed-tools: Read, Bash(echo a: b)"), ["Read", "Bash(echo a: b)"]);
    }
}
